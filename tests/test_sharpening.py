import cv2
import numpy as np
import pytest
from helpers import mmbanks_command, relative_error
from scipy import ndimage

import mmbanks
from mmbanks.core.errors import InputError
from mmbanks.core.sharpening import sharpen
from mmbanks.datasets.scenes import render_scene
from mmbanks.evaluation.boundary import boundary_f1


def block_means(values, side):
    height, width = values.shape[:2]
    return values.reshape(height // side, side, width // side, side, -1).mean((1, 3))


def test_equals_a_ridge_regression_in_every_window():
    rng = np.random.default_rng(0)
    colours = rng.integers(0, 256, (7, 9, 3), np.uint8)
    photo, depth = colours.repeat(8, 0).repeat(8, 1), rng.uniform(1, 5, (28, 36))
    padded = np.pad(
        np.dstack([colours, block_means(depth, 4)]), [(2, 2), (2, 2), (0, 0)], 'reflect'
    )
    fits = np.zeros((7, 9, 4))
    for row, column in np.ndindex(7, 9):
        window = padded[row : row + 5, column : column + 5].reshape(25, 4)
        design = np.vstack([np.c_[window[:, :3], np.ones(25)], 15 * np.eye(3, 4)])
        fits[row, column] = np.linalg.lstsq(design, np.r_[window[:, 3], 0, 0, 0], rcond=None)[0]
    fits = ndimage.uniform_filter(fits, (5, 5, 1), mode='mirror')
    fits = ndimage.zoom(fits, (8, 8, 1), order=1, mode='nearest', grid_mode=True)
    expected = (fits[..., :3] * photo).sum(2) + fits[..., 3]
    assert relative_error(sharpen(depth.astype(np.float32), photo), expected) < 1e-5


def test_brings_back_the_edges_of_blurred_depth():
    photo, truth, _ = render_scene(0, 480, 640)
    small = cv2.GaussianBlur(cv2.resize(truth, (224, 168), interpolation=cv2.INTER_AREA), None, 3)
    plain, sharpened = cv2.resize(small, (640, 480)), sharpen(small, photo)
    assert boundary_f1(plain, truth) < 0.05 < 0.2 < boundary_f1(sharpened, truth)
    assert small.min() <= sharpened.min() and sharpened.max() <= small.max()


@pytest.mark.parametrize('shape', [(1, 1), (13, 13), (15, 1000), (1, 60_000)])
def test_flat_depth_stays_flat_under_any_texture(shape):
    photo = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    sharpened = sharpen(np.full((14, 28), 2.5, np.float32), photo)
    assert sharpened.dtype == np.float32 and np.array_equal(sharpened, np.full(shape, 2.5))


def test_test_predict_and_load_sharpen_alike(depth_run, data, tmp_path):
    photo, weights = data / 'nyu/images/test/nyu_00026.jpg', depth_run[1]
    options = '--sharpen', '--out', tmp_path
    mmbanks_command('test', *depth_run, '--work-dir', tmp_path, *options)
    mmbanks_command('predict', photo, '--model', weights, '--precision', 'float32', *options)
    plain, expected = (
        mmbanks.load(weights, precision='float32', sharpen=on)(photo).depth for on in (False, True)
    )
    assert relative_error(plain, expected) > 1e-3
    for folder in (tmp_path, tmp_path / 'nyu'):
        assert relative_error(np.load(folder / 'nyu_00026.jpg.depth.npy'), expected) < 1e-5


def test_classes_cannot_be_sharpened(class_run):
    with pytest.raises(InputError, match='Only depth'):
        mmbanks.load(class_run[1], sharpen=True)
    with pytest.raises(SystemExit, match='needs a depth model'):
        mmbanks_command('test', *class_run, '--sharpen')
