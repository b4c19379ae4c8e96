"""The files that a prediction can be saved as. Each is written whole, and says what made it."""

import io
import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, PngImagePlugin

from mmbanks.errors import InputError, check_choice
from mmbanks.inference.point_cloud import Camera, point_cloud
from mmbanks.io.depth_files import write_png16
from mmbanks.io.files import atomic_path
from mmbanks.kinds import CLASSES, METRES
from mmbanks.weights import zoo

if TYPE_CHECKING:
    from mmbanks.inference.prediction import Prediction

Record = dict[str, Any]

VERSION = 1
DEPTH_FORMATS = {
    'color': '.depth.jpg',
    'npy': '.depth.npy',
    'mm': '.depth_mm.png',
    'png16': '.depth16.png',
    'ply': '.ply',
}
CLASS_FORMATS = {'mask': '.mask.png', 'overlay': '.overlay.jpg'}
SUFFIXES = {**DEPTH_FORMATS, **CLASS_FORMATS, 'banks': '.banks.jpg'}
PICTURES = 'color', 'overlay'
WITH_JSON = 'npy', 'mask'

_IN_METRES = {'mm': 'A millimetre PNG', 'ply': 'A point cloud'}
_MOST_MILLIMETRES = 65535


def offered_formats(has_depth: bool, has_classes: bool) -> list[str]:
    return [*(DEPTH_FORMATS if has_depth else ()), *(CLASS_FORMATS if has_classes else ())]


def check_kind(name: str, kind: str) -> None:
    if name in _IN_METRES and kind != METRES:
        raise InputError(
            f'{_IN_METRES[name]} needs metres, but this model predicts {kind}. For indoor photos, '
            f'use --model {zoo.METRIC}.'
        )


def choose_format(path: Path, name: str | None, prediction: Prediction) -> str:
    """The format that `name` asks for, or else the one that suits the file's name."""
    offered = offered_formats(prediction.depth is not None, prediction.labels is not None)
    suffix = path.suffix.lower().replace('.jpeg', '.jpg')
    fitting = [n for n in offered if SUFFIXES[n].endswith(suffix or '?')]
    if name is not None:
        check_choice('For this model, format', name, offered)
        fitting = [name] if name in fitting or (name in PICTURES and suffix == '.png') else []
    if not fitting:
        suffixes = dict.fromkeys(
            Path('a' + SUFFIXES[n]).suffix for n in ([name] if name else offered)
        )
        raise InputError(f'{path}: the name must end in {" or ".join(suffixes)}.')
    usable = [n for n in fitting if prediction.kind == METRES or n not in _IN_METRES]
    named = [n for n in fitting if path.name.endswith(SUFFIXES[n])]
    check_kind(chosen := (named or usable or fitting)[0], prediction.kind)
    return chosen


def record_of(prediction: Prediction) -> Record:
    """What tells these results from those of another model, size or photo."""
    if prediction.photo is None:
        return dict(prediction.made_by)
    checksum = zlib.crc32(np.ascontiguousarray(prediction.photo).data)
    return {**prediction.made_by, 'input_checksum': f'{checksum:08x}'}


def record_text(record: Record, indent: int | None = None) -> str:
    return json.dumps({'format_version': VERSION, **record}, indent=indent)


def write_picture(path: Path, picture: np.ndarray, record: Record | None = None) -> None:
    """(H, W, 3) RGB, as JPEG or PNG."""
    _write_image(path, Image.fromarray(picture), record or {})


def _write_image(path: Path, image: Image.Image, record: Record) -> None:
    options: dict[str, Any] = dict(quality=95, comment=record_text(record))
    if path.suffix.lower() == '.png':
        options = dict(pnginfo=PngImagePlugin.PngInfo(), compress_level=1, bits=8)
        if 'kind' in record:
            options['pnginfo'].add_text('mmbanks', record_text(record))
    encoded = io.BytesIO()  # given a file, Pillow's JPEG writer overlooks a short write
    image.save(encoded, Image.registered_extensions()[path.suffix.lower()], **options)
    with atomic_path(path) as partial:
        partial.write_bytes(encoded.getvalue())


def _write_with_json(path: Path, content: list[Any], record: Record) -> None:
    """An old file is never left beside a new record, and is kept if the disk is full."""
    with atomic_path(path) as partial:
        with partial.open('wb') as file:
            file.writelines(content)
        with atomic_path(path.with_suffix('.json')) as partial_json:
            partial_json.write_text(record_text(record, indent=2) + '\n')
            path.unlink(missing_ok=True)


def _npy(values: np.ndarray) -> list[Any]:
    """In parts. NumPy's own writer reports a full disk only as two byte counts."""
    values, header = np.ascontiguousarray(values), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(values))
    return [header.getvalue(), values.data]


def _mask(labels: np.ndarray, palette: Any) -> list[Any]:
    mask, encoded = Image.fromarray(labels), io.BytesIO()
    if mask.mode == 'L':
        mask.putpalette(np.array(palette, np.uint8).tobytes())
    mask.save(encoded, 'PNG', bits=8, compress_level=1)
    return [encoded.getvalue()]


def _millimetres(depth: np.ndarray) -> Image.Image:
    """What 16 bits cannot hold becomes 0, which is a depth camera's "no reading"."""
    steps = np.rint(depth * 1000)
    fits = (steps > 0) & (steps <= _MOST_MILLIMETRES)
    return Image.fromarray(np.where(fits, steps, 0).astype(np.uint16))


def write_format(
    path: Path, name: str, prediction: Prediction, record: Record, camera: Camera | None = None
) -> None:
    """Write one of `DEPTH_FORMATS` or `CLASS_FORMATS`. 'ply' needs a camera."""
    depth: Any = prediction.depth
    about_depth = dict(kind=prediction.kind, **record)
    if name in PICTURES:
        write_picture(path, prediction.picture(name), record)
    elif name == 'npy':
        _write_with_json(path, _npy(depth), about_depth)
    elif name == 'mm':
        _write_image(path, _millimetres(depth), dict(scale=0.001, **about_depth))
    elif name == 'png16':
        write_png16(path, np.nan_to_num(depth, posinf=0), about_depth)
    elif name == 'ply':
        assert camera is not None and prediction.photo is not None
        content = point_cloud(camera.unproject(depth), prediction.photo, record_text(record))
        with atomic_path(path) as partial:
            partial.write_bytes(content)
    else:
        assert prediction.labels is not None
        about_classes = dict(kind=CLASSES, **record, classes=list(prediction.classes))
        _write_with_json(path, _mask(prediction.labels, prediction.palette), about_classes)
