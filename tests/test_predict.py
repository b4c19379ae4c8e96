import hashlib
import json
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import mmbanks_command, relative_error, save_image
from PIL import Image
from stand_ins import BrightnessAsDepth, full_disk

import mmbanks
from mmbanks.errors import InputError
from mmbanks.inference.point_cloud import Camera
from mmbanks.inference.predict_job import find_inputs, predict_all
from mmbanks.inference.predictor import Predictor
from mmbanks.inference.streaming import predict_stream
from mmbanks.io.depth_files import read_png16
from mmbanks.io.files import find_files
from mmbanks.io.photos import read_photo
from mmbanks.scenes import render_scene

PHOTO = render_scene(0, 120, 160)[0]


def predict(model, *args):
    mmbanks_command('predict', *args, '--model', model, '--precision', 'float32')


def test_predict_and_test_give_the_same_depth(depth_run, data, tmp_path):
    mmbanks_command('test', *depth_run, '--work-dir', tmp_path, '--out', tmp_path / 'test')
    predict(depth_run[1], data / 'nyu/images/test', '-o', tmp_path / 'predict', '--batch-size', 2)
    tested, predicted = (
        np.load(tmp_path / folder / 'nyu_00026.jpg.depth.npy') for folder in ('test/nyu', 'predict')
    )
    assert predicted.dtype == np.float32 and relative_error(predicted, tested) < 1e-5


@pytest.mark.parametrize('threads, count, used', [(2, 9, 1), (2, 7, 2), (3, 9, 3)])
def test_many_photos_run_in_pairs_on_half_the_cores(threads, count, used, depth_run):
    predictor = mmbanks.load(depth_run[1], device='cpu', precision='float32')
    photos = [np.roll(PHOTO[:, : 120 + 40 * (n // 4 % 2)], 9 * n, axis=1) for n in range(count)]
    expected = [predictor(photo).depth for photo in photos]
    seen, caller, before = [], threading.get_ident(), torch.get_num_threads()
    predictor.runtime.network.register_forward_pre_hook(
        lambda *_: seen.append((threading.get_ident() == caller, torch.get_num_threads()))
    )
    torch.set_num_threads(threads)
    try:
        results = list(predict_stream(predictor, enumerate(photos), count))
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert [index for index, _ in results] == list(range(count))
    assert max(relative_error(result.depth, expected[index]) for index, result in results) < 1e-5
    assert set(seen) == {(used == threads, used)}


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


def test_no_earlier_result_passes_for_a_new_one(depth_run, class_run, joint_run, tmp_path):
    photo, out = save_image(tmp_path / 'a.png', PHOTO), tmp_path / 'out'

    def run(model, formats, *options):
        predict(model[1], photo, '-o', out, '--save', formats, '--fov', 60, *options)
        return {path.name.removeprefix('a.png.') for path in out.iterdir()}

    run(class_run, 'mask')
    run(depth_run, 'color,mm,png16,ply')
    masks, arrays = {'mask.png', 'mask.json'}, {'depth.npy', 'depth.json'}
    others = {'depth.jpg', 'depth_mm.png', 'depth16.png', 'ply'}
    assert run(depth_run, 'npy') == masks | arrays | others
    assert run(depth_run, 'png16', '--size', 70) == masks | {'depth16.png'}
    assert run(joint_run, 'npy', '--size', 70) == arrays
    record = json.loads((out / 'a.png.depth.json').read_text())
    assert (record['model'], record['size']) == ('best.pth', 70)
    assert record['model_sha256'] == hashlib.sha256(joint_run[1].read_bytes()).hexdigest()
    save_image(photo, PHOTO[::-1])
    assert run(class_run, 'mask') == masks


def test_skipped_media_is_named_after_the_rest_is_done(tmp_path):
    save_image(tmp_path / 'in/a.gif', PHOTO)
    for name in ('b.CR2', 'c.mxf', 'notes.txt'):
        (tmp_path / 'in' / name).write_text('x')
    files = find_inputs([tmp_path / 'in'], tmp_path)
    with pytest.raises(InputError, match=r'(?s)2 file.*b\.CR2: skipped.*c\.mxf: skipped'):
        predict_all(Predictor(BrightnessAsDepth()), files, tmp_path, None, None)
    assert (tmp_path / 'a.gif.depth.npy').exists()


@pytest.mark.parametrize('name', ['color', 'npy', 'mm', 'png16', 'ply'])
def test_a_full_disk_is_named_and_the_earlier_file_stays(name, tmp_path):
    noise = np.random.randint(0, 256, (56, 56, 3), np.uint8)
    job = {'a': save_image(tmp_path / 'a.png', noise)}, tmp_path / 'out', [name], Camera(fov=60)
    predict_all(Predictor(BrightnessAsDepth()), *job)
    before = {path: path.read_bytes() for path in (tmp_path / 'out').iterdir()}
    with pytest.raises(InputError, match=r'out/a\..*Free some space'), full_disk(1000):
        predict_all(Predictor(BrightnessAsDepth(), 70), *job)
    assert {path: path.read_bytes() for path in (tmp_path / 'out').iterdir()} == before


@pytest.mark.parametrize('size', [28, 112])
def test_metres_hold_at_any_size(size):
    class JudgesBySize(BrightnessAsDepth):
        def __call__(self, photos):
            return dict(depth=super().__call__(photos)['depth'] * 56 / photos.shape[1])

    depth = Predictor(JudgesBySize(), size)(PHOTO).depth
    assert np.median(depth / (PHOTO[..., 0] / 25)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize('size, passes', [(28, 2), (42, 1), (84, 1), (112, 2)])
def test_a_size_that_was_trained_on_takes_one_pass(size, passes):
    runtime = BrightnessAsDepth()
    runtime.description = replace(runtime.description, trained_sizes=[42, 84])
    Predictor(runtime, size)(PHOTO)
    assert len(runtime.batches) == passes


def test_wrong_requests_are_named(depth_run, tmp_path):
    photo = save_image(tmp_path / 'a.png', PHOTO)
    with pytest.raises(InputError, match=r'needs metres.*--model depth-vits-nyu'):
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
