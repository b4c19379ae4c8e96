from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from stand_ins import BrightnessAsDepth, full_disk

from mmbanks.errors import InputError
from mmbanks.inference.predict_job import find_inputs, predict_all
from mmbanks.inference.predictor import Predictor
from mmbanks.io.files import find_files
from mmbanks.io.videos import Video

NOISE = np.random.default_rng(0).integers(0, 256, (30, 48, 64, 3), np.uint8)
UNEVEN = [0, 137, 226, 328, 443, 510, 651, 1200, 1454]
CODECS = {'.webm': 'libvpx', '.avi': 'mpeg4', '.3gp': 'mpeg4'}


def write_video(path, frames, milliseconds=None, rotation=None, seconds_of_sound=0):
    options = {'movflags': 'faststart'} if path.suffix == '.mp4' else {}
    with av.open(str(path), 'w', options=options) as container:
        stream = container.add_stream(CODECS.get(path.suffix, 'libx264'), 10)
        codec = stream.codec_context
        codec.height, codec.width = frames[0].shape[:2]
        if milliseconds:
            codec.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(*rotation)
        if seconds_of_sound:
            sound = container.add_stream('pcm_s16le', 8000, layout='mono')
            silence = np.zeros((1, 8000 * seconds_of_sound), np.int16)
            samples = av.AudioFrame.from_ndarray(silence, 's16', 'mono')
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(sound.encode(samples))
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format='rgb24')
            frame.pts = milliseconds[index] if milliseconds else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def predict(path, formats=None, size=None):
    out = path.parent / 'out'
    predict_all(Predictor(BrightnessAsDepth(), size), find_inputs([path], out), out, formats, None)
    return out / f'{path.name}.depth.mp4'


def decoded(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


@pytest.mark.parametrize(
    'name, options',
    [
        ('uneven.webm', dict(milliseconds=UNEVEN)),
        ('uneven.mp4', dict(milliseconds=UNEVEN)),
        ('trimmed.mp4', dict(milliseconds=range(-401, 499, 100))),
        ('longer_sound.mkv', dict(seconds_of_sound=2)),
        ('phone.3gp', {}),
        ('old.avi', {}),
    ],
)
def test_a_sound_video_gives_h264_with_its_times(name, options, tmp_path):
    source = write_video(tmp_path / name, NOISE[:9], **options)
    result = predict(source)
    times = [frame.time for frame in decoded(source)]
    assert [frame.time for frame in decoded(result)] == pytest.approx(times, abs=1e-3)
    with av.open(str(result)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ('h264', 'yuv420p')
        assert container.duration / 1e6 == pytest.approx(times[-1] + 0.1, abs=0.11)


@pytest.mark.parametrize('suffix', ['.mp4', '.mkv', '.webm', '.avi'])
def test_a_video_that_lacks_its_end_is_named(suffix, tmp_path):
    source = write_video(tmp_path / f'a{suffix}', NOISE)
    source.write_bytes(source.read_bytes()[: int(0.93 * source.stat().st_size)])
    with pytest.raises(InputError, match=r'cut short.* 2\d readable frames were written'):
        predict(source)


@pytest.mark.skipif(
    not hasattr(av.VideoStream, 'set_display_rotation'), reason='this PyAV writes no rotation'
)
@pytest.mark.parametrize('degrees, mirrored', [(90, False), (-90, False), (180, False), (90, True)])
def test_frames_are_turned_upright(degrees, mirrored, tmp_path):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 250
    source = write_video(tmp_path / 'a.mp4', [stored] * 2, rotation=(degrees, mirrored))
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(next(Video(source).frames())[1] - upright.astype(int)).mean() < 3
    frame = decoded(predict(source))[0]
    assert (frame.height, frame.width, frame.rotation) == (*upright.shape[:2], 0)


def test_a_video_keeps_one_colour_range(tmp_path):
    frames = np.full((8, 48, 64, 3), 100, np.uint8)
    frames[:4, :, 32:], frames[4:, :, 32:] = 20, 220
    video = cv2.VideoCapture(
        str(predict(write_video(tmp_path / 'a.mp4', frames), ['color', 'npy']))
    )
    spread = np.ptp(np.array([video.read()[1] for _ in range(8)], float), axis=0).max(axis=-1)
    assert video.get(cv2.CAP_PROP_FPS) == 10 and spread[10, 10] < 20 and spread[10, 50] > 150
    last = np.load(tmp_path / 'out/a.mp4.frames/000007.depth.npy')
    assert last[0, 60] == pytest.approx(220 / 25, abs=0.3)


@pytest.mark.parametrize('share', [0.01, 0.5, 0.99])
def test_a_full_disk_is_named_and_the_earlier_video_stays(share, tmp_path):
    result = predict(source := write_video(tmp_path / 'a.mp4', NOISE))
    before = result.read_bytes()
    with pytest.raises(InputError, match='File too large'), full_disk(int(share * len(before))):
        predict(source)
    assert result.read_bytes() == before and list(result.parent.iterdir()) == [result]


def test_an_earlier_videos_results_are_removed(tmp_path):
    result = predict(source := write_video(tmp_path / 'a.mp4', NOISE[:5]), ['color', 'npy'])
    predict(source, ['png16'])
    assert result.exists() and len(find_files(result.parent, ['.npy', '.png'])) == 10
    predict(write_video(source, NOISE[5:7]), ['npy'])
    assert find_files(result.parent, ['.npy', '.png', '.mp4']) == [
        f'a.mp4.frames/00000{index}.depth.npy' for index in range(2)
    ]
    predict(source, size=28)
    assert list(result.parent.iterdir()) == [result]
