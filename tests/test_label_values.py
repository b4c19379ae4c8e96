"""What stored depth and mask values come to mean."""

import cv2
import numpy as np
import OpenEXR
import pytest
from helpers import save_image
from PIL import Image

from mmbanks.errors import InputError
from mmbanks.io.class_masks import ClassCoding
from mmbanks.io.depth_coding import DepthCoding
from mmbanks.kinds import RELATIVE

NAN = np.nan
BLACK, RED, GREEN, YELLOW = PALETTE = [[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 255, 0]]


def save_indexed(path, indices, table):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(np.uint8(table).tobytes())
    image.save(path)
    return path


@pytest.mark.parametrize(
    'name, dtype', [('a.png', np.uint16), ('a.tif', np.int32), ('a.tif', np.float32)]
)
def test_a_saturated_reading_is_invalid(tmp_path, name, dtype):
    path = save_image(tmp_path / name, np.array([[1500, 65535]], dtype))
    np.testing.assert_allclose(DepthCoding(1e-3).read(path), [[1.5, NAN]], 1e-6)
    assert DepthCoding(kind=RELATIVE).read(path).tolist() == [[1500, 65535]]


@pytest.mark.parametrize(
    'name, content, expected',
    [
        ('a.pgm', b'P5\n# note\n2 1\n10000\n\x07\x6c\x15\xe0', [1900, 5600]),
        ('a.pgm', b'P2\n2 1\n10000\n1900 5600\n', [1900, 5600]),
        ('a.pgm', b'P5 2 1 100\n\x0a\x20', [10, 32]),
        ('a.pfm', b'Pf\n2 1\n-0.5\n' + np.array([2, 3], '<f4').tobytes(), [2, 3]),
    ],
)
def test_headers_do_not_scale_the_values(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert DepthCoding().read(tmp_path / name).tolist() == [expected]


def test_no_channel_with_data_is_dropped(tmp_path):
    grey, path = np.uint8([[10, 20, 30]]), tmp_path / 'a.png'
    save_image(path, np.dstack([grey, np.uint8([[255, 0, 255]])]))
    np.testing.assert_equal(DepthCoding().read(path), [[10, NAN, 30]])
    for channels in ([grey, grey + 1], [grey, grey, grey, grey + 1]):
        with pytest.raises(InputError, match='several channels'):
            DepthCoding().read(save_image(path, np.dstack(channels)))
    pages = [Image.fromarray(grey), Image.fromarray(grey + 1)]
    pages[0].save(tmp_path / 'a.tif', save_all=True, append_images=pages[1:])
    with pytest.raises(InputError, match='several pages'):
        DepthCoding().read(tmp_path / 'a.tif')


def test_8_bits_are_no_millimetres(tmp_path):
    path = save_image(tmp_path / 'a.png', np.uint8([[51, 102]]))
    with pytest.raises(InputError, match=r'8 bits.*0\.255 m'):
        DepthCoding(1e-3).read(path)
    np.testing.assert_allclose(DepthCoding(10 / 255).read(path), [[2, 4]], 1e-6)


@pytest.mark.parametrize('depth_channel', ['ViewLayer.Depth.Z', 'ViewLayer.Depth.V', 'Z'])
@pytest.mark.parametrize('parts', [1, 2])
def test_blenders_layers_and_parts(tmp_path, depth_channel, parts):
    depth, path = np.float32([[1.5, 4]]), str(tmp_path / 'a.exr')
    others = ['Combined.R', 'Combined.G', 'Combined.B', 'Normal.X', 'Normal.Y', 'Normal.Z']
    layers = {f'ViewLayer.{name}': depth * 0 + n for n, name in enumerate(others)}
    if parts == 1:
        OpenEXR.File({}, {**layers, depth_channel: depth}).write(path)
    else:
        both = [OpenEXR.Part({}, layers, 'a'), OpenEXR.Part({}, {depth_channel: depth}, 'b')]
        OpenEXR.File(both).write(path)
    assert DepthCoding().read(path).tolist() == [[1.5, 4]]


@pytest.mark.parametrize(
    'options, stored, expected',
    [
        (dict(unit=1e-3, encoding='rotated_bits'), np.uint16([[16000, 6465]]), [[2, 9]]),
        (dict(encoding='top_down'), np.uint16([[1], [2]]), [[2], [1]]),
        (dict(encoding='packed_rgb'), np.uint8([[[1, 2, 3], [255] * 3]]), [[66051, NAN]]),
        (dict(encoding='packed_bgr'), np.uint8([[[1, 2, 3, 255]]]), [[197121]]),
        (dict(encoding='packed_rg'), np.uint8([[[1, 2, 0], [3, 4, 0]]]), [[258, 772]]),
        (dict(kind=RELATIVE, encoding='disparity'), np.uint16([[0, 8]]), [[NAN, 8]]),
        (dict(unit=48, encoding=['disparity', 'top_down']), np.uint16([[0], [8]]), [[6], [NAN]]),
    ],
)
def test_encodings(tmp_path, options, stored, expected):
    read = DepthCoding(**options).read(save_image(tmp_path / 'a.png', stored))
    np.testing.assert_allclose(read, expected, 1e-6)


@pytest.mark.parametrize('mode', ['P', 'RGB', 'RGBA'])
def test_with_a_palette_colours_decide(tmp_path, mode):
    path = save_indexed(tmp_path / 'a.png', [[0, 1, 2]], [YELLOW, BLACK, RED])
    Image.open(path).convert(mode).save(path)
    assert ClassCoding(4, PALETTE).read(path).tolist() == [[3, 0, 1]]
    for void in ('#000000', (0, 0, 0), [BLACK]):
        assert ClassCoding(3, PALETTE[1:], void).read(path).tolist() == [[2, 255, 0]]
    with pytest.raises(InputError, match=r'colour \[255, 255, 0\].*void='):
        ClassCoding(3, PALETTE[:3]).read(path)


def test_index_masks(tmp_path):
    voc = np.zeros((256, 3))
    voc[[1, 2, 255]] = [128, 0, 0], [0, 128, 0], [224, 224, 192]
    path = save_indexed(tmp_path / 'a.png', [[0, 2, 255]], voc)
    for palette in (None, voc[:3].astype(int).tolist(), PALETTE[:3]):
        assert ClassCoding(3, palette).read(path).tolist() == [[0, 2, 255]]
    packed = save_indexed(tmp_path / 'b.png', [[0, 1]], [[3] * 3, [7] * 3])
    assert ClassCoding(8).read(packed).tolist() == [[3, 7]]
    coding = ClassCoding(3)
    coding.read(save_indexed(tmp_path / 'c.png', [[0, 1, 2]], [BLACK, RED, GREEN]))
    with pytest.raises(InputError, match=r'different numbers\. Give palette='):
        coding.read(save_indexed(tmp_path / 'd.png', [[0, 1]], [BLACK, GREEN]))


@pytest.mark.parametrize(
    'void, stored, expected',
    [
        (None, np.uint8([[0, 2, 255]]), [0, 2, 255]),
        (None, np.uint8([[[0] * 3, [2] * 3]]), [0, 2]),
        (3, np.uint8([[0, 2, 3]]), [0, 2, 255]),
        (0, np.uint8([[0, 1, 3, 255]]), [255, 0, 2, 255]),
        ([0, 2, 65535], np.uint16([[0, 1, 2, 3, 4, 65535]]), [255, 0, 255, 1, 2, 255]),
        (-1, np.int32([[-1, 0, 2]]), [255, 0, 2]),
    ],
)
def test_classes_take_the_numbers_that_are_not_void(tmp_path, void, stored, expected):
    path = save_image(tmp_path / 'a.tif', stored)
    assert ClassCoding(3, void=void).read(path).tolist() == [expected]


@pytest.mark.parametrize(
    'stored, message',
    [
        ([[0, 7]], 'the value 7.*void=7'),
        ([[[1, 2, 3]]], 'not in the palette'),
        ([[0, 255]], 'binary_masks'),
        ([[[0, 0], [0, 255]]], 'transparency'),
    ],
)
def test_unclear_masks_name_the_option(tmp_path, stored, message):
    with pytest.raises(InputError, match=message):
        ClassCoding(2).read(save_image(tmp_path / 'a.png', np.uint8(stored)))


def test_binary_and_jpeg_masks(tmp_path):
    disc = cv2.circle(np.zeros((64, 64), np.uint8), (30, 30), 20, 1, -1)
    jpeg = save_image(tmp_path / 'a.jpg', disc * 255)
    assert np.count_nonzero(Image.open(jpeg)) > disc.sum() + 100
    for path in (
        jpeg,
        save_image(tmp_path / 'again.png', np.asarray(Image.open(jpeg))),
        save_image(tmp_path / 'ones.png', disc),
        save_image(tmp_path / 'bits.png', disc > 0),
        save_image(tmp_path / 'alpha.png', np.dstack([disc * 0] * 3 + [disc * 255])),
    ):
        assert np.array_equal(ClassCoding(2, binary=True).read(path), disc)
    assert np.array_equal(ClassCoding(2).read(jpeg), disc)
    with pytest.raises(InputError, match='is a JPEG'):
        ClassCoding(3).read(jpeg)
    coloured = save_image(tmp_path / 'b.jpg', np.uint8(PALETTE)[disc + 1], quality=95)
    read = ClassCoding(4, PALETTE).read(coloured)
    assert ((read == disc + 1) | (read == 255)).all() and (read == 255).mean() < 0.1
