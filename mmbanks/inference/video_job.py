"""Streams a video through a model."""

from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from mmbanks.drawing.pictures import Range, value_range
from mmbanks.errors import InputError
from mmbanks.inference.output_folder import FRAMES_SUFFIX, VIDEO_FORMATS, remove_stale
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.predictor import Predictor
from mmbanks.inference.streaming import predict_stream
from mmbanks.inference.writers import Record, record_text
from mmbanks.io.files import sha256_of
from mmbanks.io.progress import track
from mmbanks.io.videos import Video, video_writer

_RANGE_SAMPLES = 4


def _colour_range(predictor: Predictor, video: Video) -> Range:
    """One range for the whole video, from a few frames spread over it."""
    depths = (predictor(frame).depth for frame in video.samples(_RANGE_SAMPLES))
    lows, highs = zip(*(value_range(depth) for depth in depths if depth is not None), strict=True)
    return min(lows), max(highs)


def _remove_stale_frames(folder: Path, record: Record, offered: Collection[str]) -> None:
    for number in {path.name.partition('.')[0] for path in folder.glob('[0-9]*')}:
        if number.isdecimal():
            remove_stale(folder / number, record, offered)
    with suppress(OSError):
        folder.rmdir()


def predict_video(
    predictor: Predictor,
    path: str,
    stem: Path,
    formats: Collection[str],
    save: Callable[[Path, Prediction, Collection[str], Record], None],
) -> None:
    """Pictures become videos. `save` writes the other formats per frame, into `stem`.frames/."""
    video = Video(path)
    record = {**predictor.made_by, 'input_checksum': sha256_of(path)}
    span = _colour_range(predictor, video) if 'color' in formats else None
    per_frame = [name for name in formats if name not in VIDEO_FORMATS]
    folder = Path(f'{stem}{FRAMES_SUFFIX}')
    if per_frame:  # now, so that an interrupted run leaves no mixture
        _remove_stale_frames(folder, record, predictor.formats)
    frames = track(video.frames(), stem.name, video.count)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(video_writer(f'{stem}{suffix}', video, record_text(record)))
            for name, suffix in VIDEO_FORMATS.items()
            if name in formats
        }
        results = predict_stream(predictor, frames, video.count or 0)
        for index, (timing, result) in enumerate(results):
            seconds = float(timing.start * video.time_base)
            save(folder / f'{index:06}', result, per_frame, {**record, 'seconds': seconds})
            for name, write in writers.items():
                write(timing, result.picture(name, span))
    if not per_frame:
        _remove_stale_frames(folder, record, predictor.formats)
    remove_stale(stem, record, predictor.formats, VIDEO_FORMATS)
    if video.damage:
        raise InputError(f'{path} {video.damage}. The {index + 1} readable frames were written.')
