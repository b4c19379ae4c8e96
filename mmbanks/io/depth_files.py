"""Our own 16-bit depth files, which record their scale and meaning."""

import json
import os
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, atomic_path, check_version
from mmbanks.io.label_files import read_label_file
from mmbanks.io.photos import open_image

PNG_VERSION = 1
_PNG_KEY = 'mmbanks'
_PNG_TOP = 65535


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
    return read_label_file(path, 'depth').values.astype(np.float32) * record['scale'], record
