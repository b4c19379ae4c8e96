import io

import numpy as np
import pytest
from helpers import save_image
from PIL import Image
from stand_ins import BrightnessAsDepth

import mmbanks
from mmbanks.engine import jobs
from mmbanks.errors import InputError
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.predictor import Predictor
from mmbanks.io.depth_files import read_png16
from mmbanks.kinds import METRES, RELATIVE

PHOTO = np.random.default_rng(0).integers(60, 200, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
TRUTH = np.linspace(1, 9, 48 * 64, dtype=np.float32).reshape(48, 64)


def test_training_and_testing_are_offered():
    assert (mmbanks.train, mmbanks.test) == (jobs.train, jobs.test)


def test_every_form_of_a_photo_gives_the_result_of_its_path(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save_image(tmp_path / 'a.png', np.rot90(PHOTO), exif=exif)
    predictor = Predictor(BrightnessAsDepth())
    expected = predictor(PHOTO).depth
    with path.open('rb') as file, Image.open(path) as image:
        forms = [path, str(path), path.read_bytes(), file, image, image.convert('YCbCr')]
        results = predictor([*forms, PHOTO[:, :20]])
    assert predictor.runtime.batches == [1, 3, 3, 1] and predictor([]) == []
    assert all(np.abs(result.depth - expected).max() < 0.15 for result in results[:-1])
    assert results[-1].depth.shape == (48, 20)


def test_millimetres_never_wrap_around(tmp_path):
    depth = np.array([[0.0014, 1.2345, 65.535, 65.6, 80, np.inf]], np.float32)
    path = Prediction(METRES, depth).save(tmp_path / 'a.png')
    assert np.asarray(Image.open(path)).tolist() == [[1, 1234, 65535, 0, 0, 0]]


def test_a_result_saves_by_suffix_and_plots(joint_run, tmp_path):
    result = mmbanks.load(joint_run[1])(PHOTO)
    assert np.array_equal(np.load(result.save(tmp_path / 'a.npy')), result.depth)
    assert np.array_equal(Image.open(result.save(tmp_path / 'a.png', 'mask')), result.labels)
    assert np.array_equal(Image.open(result.save(tmp_path / 'b.mask.png')), result.labels)
    both = np.hstack([Image.open(result.save(tmp_path / 'c.png', n)) for n in ('color', 'overlay')])
    assert np.array_equal(both, result.plot())
    assert np.array_equal(both, Image.open(io.BytesIO(result._repr_png_())))
    with pytest.raises(InputError, match=r'must end in \.jpg or \.npy'):
        result.save(tmp_path / 'a.tiff')
    relative = Prediction(RELATIVE, TRUTH)
    np.testing.assert_allclose(read_png16(relative.save(tmp_path / 'd.png'))[0], TRUTH, 1e-4)
    with pytest.raises(InputError, match='needs metres'):
        relative.save(tmp_path / 'd.png', 'mm')


def test_points_project_back_onto_their_pixels():
    x, y, z = np.moveaxis(Prediction(METRES, TRUTH).points(intrinsics=(50, 60, 30, 20)), -1, 0)
    np.testing.assert_allclose([60 * y / z + 20, 50 * x / z + 30], np.indices(z.shape), atol=1e-4)
    assert np.array_equal(z, TRUTH)
    with pytest.raises(InputError, match='to_metres'):
        Prediction(RELATIVE, TRUTH).points(fov=60)


def test_known_distances_give_metres():
    relative = Prediction(RELATIVE, 300 / TRUTH - 20)
    sparse = np.where(np.random.rand(48, 64) < 0.05, TRUTH, 0)
    sparse[::7, ::9] *= 3  # a scanner's stray returns
    points = {(5, 2): TRUTH[2, 5], (60, 40): TRUTH[40, 60]}
    for known in (points, [(*place, metres) for place, metres in points.items()], sparse):
        result = relative.to_metres(known)
        assert result.kind == METRES and result.depth.dtype == np.float32
        np.testing.assert_allclose(result.depth, TRUTH, rtol=2e-3)
    scaled = Prediction(METRES, TRUTH * 2).to_metres({(5, 2): TRUTH[2, 5]})
    np.testing.assert_allclose(scaled.depth, TRUTH, rtol=1e-6)
    assert relative.to_metres({(0, 0): 1, (0, 10): 100}).depth[-1, -1] == np.inf
    for known, message in [
        ({(5, 2): 1}, 'two known'),
        ({(5, 2): 9, (60, 40): 1}, 'contradict'),
        ({(5, 2): 1, (40, 60): 9}, 'within the 64x48'),
        (TRUTH[::2], 'map of shape'),
    ]:
        with pytest.raises(InputError, match=message):
            relative.to_metres(known)
