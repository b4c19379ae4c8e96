"""The one reader of label files. It returns what is stored; depth and masks give it meaning."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath
from mmbanks.io.photos import check_pixel_count, decode_whole, has_deep_colour, open_image

_PFM_HEADER = re.compile(rb'P([fF])\s+(\d+)\s+(\d+)\s+(\S+)\s')
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


@dataclass
class StoredLabel:
    """A label file's content.

    Attributes:
        values: (H, W) or (H, W, C) in the file's own type, top row first, colours as RGB(A).
        colour_table: (N, 3) uint8, where `values` are indices into the file's own colours.
        lossy: Whether compression has changed the values.
    """

    values: np.ndarray
    colour_table: np.ndarray | None = None
    lossy: bool = False


def read_label_file(path: StrPath, what: str) -> StoredLabel:
    """Read any label file. `what` names its content in messages."""
    reader = _ARRAY_READERS.get(os.path.splitext(path)[1].lower())
    with reading(path, what):
        label = StoredLabel(reader(path)) if reader else _read_image(path)
    values = label.values
    if values.ndim == 3 and values.shape[0] == 1 and values.shape[2] > 4:
        values = values[0]
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    is_map = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
    if not is_map or not values.size or values.dtype.kind not in 'buif':
        raise InputError(
            f'{path} holds {values.dtype} of the shape {values.shape}; {what} has one number for '
            'each pixel.'
        )
    label.values = values
    return label


def _read_image(path: StrPath) -> StoredLabel:
    with open_image(path) as image:
        if image.format == 'TIFF':
            _check_one_page(path, image)
        if image.format == 'PPM' and image.mode in ('L', 'I'):
            return StoredLabel(_read_pgm(path, image))
        if has_deep_colour(image):
            with open(path, 'rb') as file:
                return StoredLabel(decode_whole(file))
        inverted = getattr(image, 'tag_v2', {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
        ImageOps.exif_transpose(image, in_place=True)
        values = np.asarray(image)
        if image.mode == 'P':
            table = np.zeros((256, 3), np.uint8)
            colours = np.reshape(image.getpalette() or [], (-1, 3))
            table[: len(colours)] = colours
            return StoredLabel(values, table)
        if inverted and image.mode == 'L':  # Pillow gave the picture, not the stored values
            values = 255 - values
        return StoredLabel(values, lossy=image.format in ('JPEG', 'MPO'))


def _check_one_page(path: StrPath, image: Image.Image) -> None:
    if getattr(image, 'is_animated', False):
        size = image.size
        image.seek(1)
        if image.size == size:  # a smaller page is a preview
            raise InputError(f'{path} has several pages. Save the label as a file of its own.')
        image.seek(0)


def _read_pgm(path: StrPath, image: Image.Image) -> np.ndarray:
    """Pillow and OpenCV stretch the values to the header's maximum."""
    codec, _, offset, _ = image.tile[0]  # type: ignore[attr-defined]
    content = Path(path).read_bytes()[offset:]
    dtype, count = np.dtype('>u2' if image.mode == 'I' else 'u1'), image.width * image.height
    plain = codec == 'ppm_plain'
    values = np.array(content.split(), dtype) if plain else np.frombuffer(content, dtype, count)
    return values.reshape(image.height, image.width)


def _read_pfm(path: StrPath) -> np.ndarray:
    """OpenCV divides by the header's scale, of which writers mean only the sign."""
    content = Path(path).read_bytes()
    if not (header := _PFM_HEADER.match(content)):
        raise ValueError('it has no PFM header')
    width, height, channels = int(header[2]), int(header[3]), 3 if header[1] == b'F' else 1
    check_pixel_count(path, width * height)
    start = header.end() + (content[header.end() - 1 : header.end() + 1] == b'\r\n')
    dtype = '<f4' if float(header[4]) < 0 else '>f4'
    values = np.frombuffer(content, dtype, width * height * channels, start)
    return values.reshape(height, width, channels)[::-1]


def _read_npy(path: StrPath) -> np.ndarray:
    values = np.load(path, mmap_mode='r', allow_pickle=False)
    check_pixel_count(path, values.size)
    return np.array(values)


def _pick_depth(path: StrPath, names: list[str]) -> str:
    """The only one of a file's arrays or layers, or the one that its name marks as depth."""
    for pattern in (r'(.*\.)?depth', r'(.*\.)?z|dataset', r'.*depth.*', r'.*'):
        found = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise InputError(f'{path} holds {names}; expected one array or layer, or one named depth.')


def _read_hdf5(path: StrPath) -> np.ndarray:
    import h5py

    with h5py.File(path, 'r') as file:
        array = file[_pick_depth(path, list(file))]
        check_pixel_count(path, array.size)
        return np.asarray(array[()])


def _read_exr(path: StrPath) -> np.ndarray:
    import OpenEXR

    for part in OpenEXR.File(os.fspath(path), header_only=True).parts:
        low, high = part.header['dataWindow']
        check_pixel_count(path, int(np.prod(high.astype(np.int64) - low + 1)))
    layers: dict[str, dict[str, np.ndarray]] = {}
    for part in OpenEXR.File(os.fspath(path), separate_channels=True).parts:
        for name, channel in part.channels.items():
            layer, _, letter = name.rpartition('.')
            if len(letter) > 1 or (name == 'Z' and 'X' not in part.channels):
                layer = name  # a channel that stands alone
            layers.setdefault(layer or part.name(), {})[letter] = channel.pixels
    channels = layers[_pick_depth(path, list(layers))]
    return np.dstack([channels[letter] for letter in sorted(channels, key='RGBA'.find)])


_ARRAY_READERS: dict[str, Callable[[StrPath], np.ndarray]] = {
    '.pfm': _read_pfm,
    '.npy': _read_npy,
    '.exr': _read_exr,
    '.h5': _read_hdf5,
    '.hdf5': _read_hdf5,
}
ARRAY_SUFFIXES = tuple(_ARRAY_READERS)
