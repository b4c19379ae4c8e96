import contextlib
import io
import struct
import zlib

import cv2
import h5py
import numpy as np
import OpenEXR
import pytest
from helpers import save_image
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pillow_heif import register_heif_opener

from mmbanks.errors import InputError
from mmbanks.io.depth_coding import DepthCoding
from mmbanks.io.depth_files import read_png16, write_png16
from mmbanks.io.files import atomic_path, find_files
from mmbanks.io.lists import read_list
from mmbanks.io.photos import read_photo
from mmbanks.scenes import render_scene
from mmbanks.weights.description import Description

PHOTO = render_scene(0, 24, 32)[0]
read_depth_file = DepthCoding(kind='relative_inverse_depth').read


@pytest.fixture(scope='module')
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp('scratch')


def write_exr(path, values, channels='G'):
    OpenEXR.File({}, {name: values.astype(np.float32) for name in channels}).write(str(path))


def write_hdf5(path, values):
    with h5py.File(path, 'w') as file:
        file['depth'], file['rgb'] = values, np.zeros(3)


def write_pfm(path, values):
    height, width = values.shape
    path.write_bytes(f'Pf\n{width} {height}\n1.0\n'.encode() + values[::-1].astype('>f4').tobytes())


DEPTH_WRITERS = {
    'a.png': save_image,
    'a.PNG': save_image,
    'three.png': lambda path, values: cv2.imwrite(str(path), np.dstack([values] * 3)),
    'a.pgm': save_image,
    'a.tif': save_image,
    'three.tif': lambda path, values: cv2.imwrite(str(path), np.dstack([values] * 3)),
    'float.tiff': lambda path, values: save_image(path, values.astype(np.float32)),
    'a.npy': np.save,
    'column.npy': lambda path, values: np.save(path, values[..., None].astype('>f8')),
    'a.pfm': write_pfm,
    'a.exr': write_exr,
    'three.exr': lambda path, values: write_exr(path, values, 'RGB'),
    'a.h5': write_hdf5,
}


@pytest.mark.parametrize('name', DEPTH_WRITERS)
@settings(max_examples=10)
@given(values=arrays(np.uint16, st.tuples(st.integers(1, 6), st.integers(1, 6))))
def test_every_depth_format_gives_the_same_values(scratch, name, values):
    DEPTH_WRITERS[name](scratch / name, values)
    read = read_depth_file(scratch / name)
    assert read.dtype == np.float32 and read.tolist() == values.tolist()


@pytest.mark.filterwarnings('ignore::UserWarning')  # Pillow's, on damaged tags
@pytest.mark.parametrize('name', DEPTH_WRITERS)
@given(cut=st.floats(0, 1), place=st.floats(0, 1), byte=st.integers(0, 255))
def test_damaged_depth_is_read_or_named(scratch, name, cut, place, byte):
    DEPTH_WRITERS[name](path := scratch / name, np.arange(48, dtype=np.uint16).reshape(6, 8))
    content = bytearray(path.read_bytes())
    content[int(place * (len(content) - 1))] = byte
    path.write_bytes(content[: int(2 * cut * len(content))])
    try:
        assert read_depth_file(path).ndim == 2
    except InputError as error:
        assert name in str(error)


def test_pictures_and_pickles_are_no_depth(tmp_path):
    save_image(tmp_path / 'colour.png', PHOTO)
    Image.fromarray(PHOTO).quantize().save(tmp_path / 'palette.png')
    for name in ('colour.png', 'palette.png'):
        with pytest.raises(InputError, match='colour picture'):
            read_depth_file(tmp_path / name)
    np.save(tmp_path / 'a.npy', np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match='cannot read depth'):
        read_depth_file(tmp_path / 'a.npy')


@pytest.mark.parametrize('values', [[[0, 0.5, 80]], [[3, 3]], [[0, 0]]])
def test_png16_keeps_its_scale(tmp_path, values):
    write_png16(tmp_path / 'a.png', np.float32(values), dict(kind='metres'))
    read, record = read_png16(tmp_path / 'a.png')
    np.testing.assert_allclose(read, values, atol=80 / 65535)
    assert (record['kind'], record['format_version']) == ('metres', 1)


@pytest.mark.parametrize('orientation, turns', [(3, 2), (6, 1), (8, 3)])
def test_exif_orientation(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(
        read_photo(save_image(tmp_path / 'a.png', np.rot90(PHOTO, turns), exif=exif)), PHOTO
    )


@pytest.mark.parametrize(
    'mode, name', [('RGBA', 'a.png'), ('CMYK', 'a.tif'), ('RGB', 'a.webp'), ('RGB', 'a.bmp')]
)
def test_colour_modes(tmp_path, mode, name):
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / name, lossless=True)
    assert np.array_equal(read_photo(tmp_path / name), PHOTO)


def test_grey_palette_and_16_bit_photos(tmp_path):
    grey, path = PHOTO[..., 0], tmp_path / 'a.png'
    for image in (
        Image.fromarray(grey),
        Image.fromarray(grey).convert('P'),
        Image.fromarray(grey * np.uint16(257)),
    ):
        image.save(path)
        assert np.array_equal(read_photo(path), np.dstack([grey] * 3))
    cv2.imwrite(str(path), PHOTO[..., ::-1] * np.uint16(257))
    assert np.array_equal(read_photo(path), PHOTO)


@pytest.mark.parametrize('name', ['a.jpg', 'a.jfif', 'a.png', 'a.tif', 'a.gif', 'a.heic', 'a.avif'])
def test_every_source_gives_the_upright_photo(tmp_path, name):
    register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = PHOTO if name == 'a.gif' else np.rot90(PHOTO)
    path = save_image(tmp_path / name, stored, exif=exif.tobytes())
    expected = read_photo(path)
    assert np.abs(expected.astype(int) - PHOTO).mean() < 12
    with path.open('rb') as file, Image.open(path) as image:
        for source in (path.read_bytes(), io.BytesIO(path.read_bytes()), file, image, image):
            assert np.array_equal(read_photo(source), expected)
        assert not file.closed


@pytest.mark.parametrize('mode', ['YCbCr', 'HSV', 'RGBX', 'RGBa', 'La', 'PA', 'I', 'F', 'I;16'])
def test_pil_images_of_any_mode(mode):
    grey = mode in ('La', 'PA', 'I', 'F', 'I;16')
    image = Image.fromarray(PHOTO[..., 0] if grey else PHOTO)
    image = image.convert(mode.upper() if mode[-1] == 'a' else mode).convert(mode)
    assert np.abs(read_photo(image).astype(int) - (PHOTO[..., :1] if grey else PHOTO)).max() <= 6


@pytest.mark.parametrize(
    'name, dtype, channels, start',
    [('a.png', np.uint16, 1, 29000), ('a.png', np.uint16, 3, 300), ('a.tif', np.int32, 1, 10**6)],
)
def test_a_narrow_range_keeps_its_contrast(tmp_path, name, dtype, channels, start):
    levels = np.tile(np.arange(52), (100, 1))
    stored = np.dstack([start + 20 * levels] * channels).astype(dtype)
    cv2.imwrite(str(path := tmp_path / name), stored)
    assert np.array_equal(read_photo(path), np.dstack([5 * levels] * 3))
    stored[0, :2] = [[0], [65535]]  # a dead pixel and a hot one
    cv2.imwrite(str(path), stored)
    assert len(np.unique(read_photo(path)[1])) == 52


@pytest.mark.parametrize('side', [9500, 60_000])
@pytest.mark.parametrize('reader', [read_photo, read_depth_file], ids=['photo', 'depth'])
def test_a_small_file_that_claims_too_many_pixels(tmp_path, side, reader):
    content = bytearray(save_image(path := tmp_path / 'a.png', PHOTO[..., 0]).read_bytes())
    content[16:24] = struct.pack('>II', side, side)
    content[29:33] = struct.pack('>I', zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match='the limit is 80,000,000'):
        reader(path)


@pytest.mark.parametrize(
    'text',
    [
        'a b/é.jpg,d/1 x.png\n',
        '\ufeffa b/é.jpg,d/1 x.png\r\n\r\n',
        'My pairs\nimage;depth\n a b/é.jpg ; d/1 x.png ;\n;\n',
        '# note\n"a b/é.jpg", "d/1 x.png"',
        'a b/é.jpg\td/1 x.png\t\n',
        'a b/é.jpg  d/1 x.png 518.8579',
        'a b\\é.jpg,d\\1 x.png',
        '# TUM\n1000.066823 a b/é.jpg 1000.066840 d/1 x.png\n',
        '1.0E+03,a b/é.jpg,"1,000.06",d/1 x.png',
        '1000,066823;a b/é.jpg;1000,066840;d/1 x.png;',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / 'list').write_bytes(text.encode())
    assert list(read_list(tmp_path / 'list', 2)) == [['a b/é.jpg', 'd/1 x.png']]


@pytest.mark.parametrize('text', ['a.jpg,a.png\nb.jpg', 'a.jpg,a.png\nb,c', '\nb.dng,b.npy'])
def test_a_bad_list_line_is_named(tmp_path, text):
    (tmp_path / 'list').write_text(text)
    with pytest.raises(InputError, match='line 2'):
        list(read_list(tmp_path / 'list', 2))


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*'a ,;"\t\n\r\0#/é{}:', '.jpg', '.png', '"format_version":1'])).map(
        ''.join
    )
)
def test_parsers_raise_only_named_errors(scratch, text):
    (scratch / 'list').write_bytes(text.encode())
    with contextlib.suppress(InputError):
        assert all(len(row) == 2 and all(row) for row in read_list(scratch / 'list', 2))
    with pytest.raises(InputError):
        Description.from_json(text, 'model')


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / 'a.txt').write_text('old')
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text('half')
        raise KeyboardInterrupt
    assert [p.read_text() for p in tmp_path.iterdir()] == ['old']


def test_finding_files_skips_hidden_ones_and_link_loops(tmp_path):
    for name in ('a/1.JPG', 'a/._1.jpg', '.cache/2.jpg', '__MACOSX/3.jpg'):
        save_image(tmp_path / name, PHOTO)
    (tmp_path / 'a' / 'up').symlink_to(tmp_path)
    (tmp_path / 'b').symlink_to(tmp_path / 'a')
    assert find_files(tmp_path, ['.jpg']) == ['a/1.JPG', 'b/1.JPG']
