"""Depth maps on disk. Values come back as stored; datasets apply the unit."""

import json
import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, atomic_path, check_version
from mmbanks.io.photos import check_pixel_count, open_image

PNG_VERSION = 1
_PNG_KEY = 'mmbanks'
_PNG_TOP = 65535


def _read_image(path: StrPath) -> np.ndarray:
    with open_image(path) as image:
        if len(image.getbands()) == 1:
            return np.asarray(image.convert('RGB') if image.mode == 'P' else image)
    return _read_with_opencv(path)  # Pillow keeps only the high byte of 16-bit colour


def _read_with_opencv(path: StrPath) -> np.ndarray:
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError('the file is damaged')
    return values


def _read_pfm(path: StrPath) -> np.ndarray:
    with open(path, 'rb') as file:
        _, width, height, *_ = file.read(64).split()
    check_pixel_count(path, int(width) * int(height))
    return _read_with_opencv(path)


def _read_npy(path: StrPath) -> np.ndarray:
    values = np.load(path, mmap_mode='r', allow_pickle=False)
    check_pixel_count(path, values.size)
    return values


def _pick(path: StrPath, names: list[str], preferred: tuple[str, ...]) -> str:
    known = names if len(names) == 1 else [name for name in preferred if name in names]
    if not known:
        raise InputError(f'{path} holds {names}; expected one array, or one named {preferred[0]}.')
    return known[0]


def _read_hdf5(path: StrPath) -> np.ndarray:
    import h5py

    with h5py.File(path, 'r') as file:
        array = file[_pick(path, list(file), ('depth', 'dataset'))]
        check_pixel_count(path, array.size)
        return array[()]


def _read_exr(path: StrPath) -> np.ndarray:
    import OpenEXR

    low, high = OpenEXR.File(os.fspath(path), header_only=True).header()['dataWindow']
    check_pixel_count(path, int(np.prod(high.astype(np.int64) - low + 1)))
    channels = OpenEXR.File(os.fspath(path), separate_channels=True).channels()
    if set(channels) - {'A'} == set('RGB'):
        return np.dstack([channels[name].pixels for name in 'RGB'])
    return channels[_pick(path, list(channels), ('Z', 'Y', 'depth'))].pixels


_READERS: dict[str, Callable[[StrPath], np.ndarray]] = {
    '.png': _read_image,
    '.tif': _read_image,
    '.tiff': _read_image,
    '.pgm': _read_image,
    '.pfm': _read_pfm,
    '.npy': _read_npy,
    '.exr': _read_exr,
    '.h5': _read_hdf5,
    '.hdf5': _read_hdf5,
}
DEPTH_SUFFIXES = tuple(_READERS)


def read_depth_file(path: StrPath) -> np.ndarray:
    """(H, W) float32. Three equal channels count as one."""
    reader = _READERS.get(os.path.splitext(path)[1].lower())
    if reader is None:
        raise InputError(f'{path}: depth must be one of {", ".join(DEPTH_SUFFIXES)}.')
    with reading(path, 'depth'), np.errstate(over='ignore', invalid='ignore'):
        values = np.array(reader(path), dtype=np.float32)
    if values.ndim == 3 and values.shape[0] == 1 and values.shape[2] > 4:
        values = values[0]
    if values.ndim == 3 and values.shape[2] <= 4:
        colours = range(1, 3 if values.shape[2] >= 3 else 1)
        if not all(np.array_equal(values[..., 0], values[..., c], equal_nan=True) for c in colours):
            raise InputError(f'{path} is a colour picture, not depth. Use the raw depth file.')
        values = values[..., 0]
    if values.ndim != 2 or not values.size:
        raise InputError(f'{path} has the shape {values.shape}; depth has one value per pixel.')
    return values


def write_png16(path: StrPath, values: np.ndarray, record: dict[str, Any]) -> None:
    """Store finite, non-negative (H, W) `values` over all 16 bits.

    The file's text chunk holds `record` and the `scale`: value = stored integer x scale.
    """
    scale = float(values.max()) / _PNG_TOP or 1.0
    text = PngImagePlugin.PngInfo()
    text.add_text(_PNG_KEY, json.dumps({'format_version': PNG_VERSION, 'scale': scale, **record}))
    stored = np.rint(values / scale).clip(0, _PNG_TOP).astype(np.uint16)
    with atomic_path(path) as partial:
        Image.fromarray(stored).save(partial, pnginfo=text, compress_level=1)


def read_png16_record(path: StrPath) -> dict[str, Any] | None:
    """The record of a file from `write_png16`; None for any other depth file."""
    if not os.fspath(path).lower().endswith('.png'):
        return None
    with reading(path, 'depth'), open_image(path) as image:
        if _PNG_KEY not in image.info:
            return None
        record = json.loads(image.info[_PNG_KEY])
        check_version(path, record['format_version'], PNG_VERSION)
        return {**record, 'scale': float(record['scale']), 'kind': record['kind']}


def read_png16(path: StrPath) -> tuple[np.ndarray, dict[str, Any]]:
    """(H, W) float32 values and the record of a file from `write_png16`."""
    record = read_png16_record(path)
    if record is None:
        raise InputError(f'{path} records no scale: mmbanks did not write it, or it was re-saved.')
    return read_depth_file(path) * np.float32(record['scale']), record
