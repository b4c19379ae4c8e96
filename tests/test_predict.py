import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import mmbanks_command, relative_error, save_image
from PIL import Image

import mmbanks
from mmbanks.datasets.pseudo_labels import PseudoLabelDataset
from mmbanks.errors import InputError
from mmbanks.inference.predict_job import predict_all
from mmbanks.inference.predictor import Predictor
from mmbanks.io.depth_files import read_png16
from mmbanks.io.files import find_files
from mmbanks.io.photos import read_photo
from mmbanks.scenes import render_scene
from mmbanks.weights import zoo
from mmbanks.weights.description import Description

PHOTO = render_scene(0, 120, 160)[0]


class BrightnessAsDepth:
    """A runtime whose right answer is known."""

    batch_size = 3

    def __init__(self, kind='metres'):
        self.description, self.largest = Description({}, 56, 14, kind), 0

    def __call__(self, photos):
        self.largest = max(self.largest, photos[0].size // 3)
        return dict(depth=photos[..., 0] / np.float32(25))


def predict(model, *args):
    mmbanks_command('predict', *args, '--model', model, '--precision', 'float32')


def test_predict_and_test_give_the_same_depth(depth_run, data, tmp_path):
    mmbanks_command('test', *depth_run, '--work-dir', tmp_path, '--out', tmp_path / 'test')
    predict(depth_run[1], data / 'nyu/images/test', '-o', tmp_path / 'predict', '--batch-size', 2)
    tested, predicted = (
        np.load(tmp_path / folder / 'nyu_00026.jpg.depth.npy') for folder in ('test/nyu', 'predict')
    )
    assert predicted.dtype == np.float32 and relative_error(predicted, tested) < 1e-5


def test_every_output_format(joint_run, tmp_path):
    photo = save_image(tmp_path / 'a.png', PHOTO)
    predict(
        joint_run[1],
        photo,
        '-o',
        tmp_path,
        '--save',
        'color,npy,png16,ply,mask,overlay',
        '--fov',
        90,
    )
    expected = mmbanks.load(joint_run[1], precision='float32')(PHOTO)
    assert np.array_equal(np.load(tmp_path / 'a.png.depth.npy'), expected.depth)
    assert json.loads((tmp_path / 'a.png.depth.json').read_text())['kind'] == 'metres'
    assert relative_error(read_png16(tmp_path / 'a.png.depth16.png')[0], expected.depth) < 1e-4
    assert np.array_equal(Image.open(tmp_path / 'a.png.mask.png'), expected.labels)
    assert {read_photo(tmp_path / f'a.png.{name}.jpg').shape for name in ('depth', 'overlay')} == {
        PHOTO.shape
    }
    points = np.frombuffer(
        (tmp_path / 'a.png.ply').read_bytes().split(b'end_header\n')[1], '3<f4,3u1'
    )
    np.testing.assert_allclose(
        points[0][0], expected.depth[0, 0] * np.array([-79.5 / 80, -59.5 / 80, 1]), 1e-5
    )
    assert np.array_equal(points['f1'], PHOTO.reshape(-1, 3))


@pytest.mark.parametrize(
    'shape', [(1, 1), (13, 13), (15, 1000), (480, 640), (4000, 6000), (1, 200_000)]
)
def test_any_size_keeps_its_edges_in_place(shape, tmp_path):
    photo = np.zeros((*shape, 3), np.uint8)
    photo[:, shape[1] // 2 :] = 250
    predictor = Predictor(BrightnessAsDepth())
    predict_all(
        predictor, {'a': save_image(tmp_path / 'a.bmp', photo)}, tmp_path, ['npy', 'png16'], None
    )
    depth = np.load(tmp_path / 'a.depth.npy')
    assert depth.shape == shape and predictor.runtime.largest <= 4 * 56**2
    assert abs((depth[0] < 5).sum() - shape[1] // 2) <= 1


@pytest.mark.parametrize('shape', [(1, 1), (13, 13), (15, 1000)])
def test_the_network_takes_odd_sizes(shape, joint_run, tmp_path):
    predict(
        joint_run[1],
        save_image(tmp_path / 'a.png', np.zeros((*shape, 3), np.uint8)),
        '-o',
        tmp_path,
    )
    assert (
        read_photo(tmp_path / 'a.png.depth.jpg').shape[:2]
        == np.load(tmp_path / 'a.png.depth.npy').shape
        == shape
    )


def test_no_output_overwrites_another_and_bad_files_are_named(depth_run, tmp_path):
    names = ['a/1.jpg', 'a/1.png', 'b/1.jpg']
    for name in names:
        save_image(tmp_path / name, PHOTO)
    (tmp_path / 'a/cut.jpg').write_bytes((tmp_path / 'a/1.jpg').read_bytes()[:1500])
    (tmp_path / 'b/empty.mp4').touch()
    for inputs in (
        [tmp_path / 'a', tmp_path / 'b'],
        [tmp_path],
    ):  # the second meets the first's outputs
        with pytest.raises(SystemExit, match=r'(?s)2 file.*cut\.jpg.*empty\.mp4'):
            predict(depth_run[1], *inputs, '-o', tmp_path)
        assert find_files(tmp_path, ['.npy']) == [f'{name}.depth.npy' for name in names]
    with pytest.raises(SystemExit, match='is an input'):
        predict(
            depth_run[1], tmp_path / 'a/1.jpg', tmp_path / 'a/1.jpg.depth.jpg', '-o', tmp_path / 'a'
        )


def test_a_video_keeps_one_colour_range(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / 'a.mp4'), cv2.VideoWriter.fourcc(*'mp4v'), 10, (64, 48))
    for index in range(8):
        frame = np.full((48, 64, 3), 100, np.uint8)
        frame[:, 32:] = 20 if index < 4 else 220
        writer.write(frame)
    writer.release()
    predict_all(
        Predictor(BrightnessAsDepth()),
        {'a.mp4': str(tmp_path / 'a.mp4')},
        tmp_path,
        ['color', 'npy'],
        None,
    )
    video = cv2.VideoCapture(str(tmp_path / 'a.mp4.depth.mp4'))
    frames = np.array([video.read()[1] for _ in range(8)], float)
    assert video.get(cv2.CAP_PROP_FPS) == 10 and frames.shape == (8, 48, 64, 3)
    assert (
        np.ptp(frames[:, 10, 10], axis=0).max() < 20
        and np.ptp(frames[:, 10, 50], axis=0).max() > 150
    )
    assert np.load(tmp_path / 'a.mp4.frames/000007.depth.npy')[0, 60] == pytest.approx(
        220 / 25, abs=0.3
    )


def test_wrong_requests_are_named(depth_run, tmp_path):
    photo = save_image(tmp_path / 'a.png', PHOTO)
    with pytest.raises(InputError, match='needs metres'):
        predict_all(
            Predictor(BrightnessAsDepth('relative_inverse_depth')), {}, tmp_path, ['ply'], None
        )
    with pytest.raises(InputError, match='uint8 RGB'):
        Predictor(BrightnessAsDepth())(PHOTO / 255)
    for options, message in (
        ['--save=ply', '--fov'],
        ['--save=mask', 'one of'],
        ['--size=9999', 'size must'],
        ['--device=gpu', 'device'],
    ):
        with pytest.raises(SystemExit, match=message):
            predict(depth_run[1], photo, '-o', tmp_path, options)


def test_labels_shard_resume_and_load(depth_run, joint_run, data, tmp_path, capsys):
    photos, out = data / 'folder/images', tmp_path / 'labels'
    label = ['label', photos, '-o', out, '--precision', 'float32', '--teacher']
    mmbanks_command(*label, depth_run[1], '--shard', '1/2')
    assert find_files(out, ['.png']) == ['room_0001.png.png', 'room_0003.png.png']
    (tmp_path / 'moved').mkdir()
    mmbanks_command(*label, shutil.copy(depth_run[1], tmp_path / 'moved'))
    assert 'Labelled 2 photo(s)' in capsys.readouterr().out.splitlines()[-1]
    labels = PseudoLabelDataset(tmp_path, photos, 'labels', split='all')
    metres = mmbanks.load(depth_run[1], precision='float32')(photos / 'room_0002.png').depth
    assert (
        len(labels) == 4
        and relative_error(labels.read_depth(labels.get_data_info(2)), 1 / metres) < 1e-4
    )
    with pytest.raises(SystemExit, match='must not be mixed'):
        mmbanks_command(*label, joint_run[1])
    with pytest.raises(SystemExit, match='must lie outside'):
        mmbanks_command('label', photos, '-o', photos / 'labels')


def test_the_zoo_knows_a_generated_room():
    photo, depth, classes = render_scene(3, 480, 640)
    prediction = mmbanks.load()(photo)
    assert prediction.kind == 'metres' and np.median(np.abs(np.log(prediction.depth / depth))) < 0.3
    labels = mmbanks.load('seg-vits-nyu40')(photo).labels
    assert (labels == classes)[classes < 2].mean() > 0.7  # wall and floor are 0 and 1 in both
    assert all(zoo.find(name).stat().st_size < 8e6 for name in zoo.NAMES)
