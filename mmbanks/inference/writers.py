"""Writes a prediction's files, each one atomically."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mmbanks.drawing.pictures import class_picture, depth_picture
from mmbanks.inference.point_cloud import Camera, point_cloud
from mmbanks.inference.prediction import Prediction
from mmbanks.io.depth_files import write_png16
from mmbanks.io.files import atomic_path, write_json
from mmbanks.kinds import CLASSES

VERSION = 1
DEPTH_FORMATS = {'color': '.depth.jpg', 'npy': '.depth.npy', 'png16': '.depth16.png', 'ply': '.ply'}
CLASS_FORMATS = {'mask': '.mask.png', 'overlay': '.overlay.jpg'}
SUFFIXES = {**DEPTH_FORMATS, **CLASS_FORMATS}


def write_picture(path: Path, picture: np.ndarray) -> None:
    _, encoded = cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    with atomic_path(path) as partial:
        encoded.tofile(partial)


def _write_record(beside: Path, **record: Any) -> None:
    """Says what a bare array or mask means."""
    write_json(beside.with_suffix('.json'), dict(format_version=VERSION, **record))


def _write_mask(path: Path, labels: np.ndarray, palette: Any) -> None:
    mask = Image.fromarray(labels)
    if mask.mode == 'L':
        mask.putpalette(np.array(palette, np.uint8).tobytes())
    with atomic_path(path) as partial:
        mask.save(partial, bits=8, compress_level=1)


def save_prediction(
    stem: Path,
    prediction: Prediction,
    formats: Collection[str],
    photo: np.ndarray | None = None,
    camera: Camera | None = None,
) -> None:
    """Write `stem` plus each format's suffix. 'overlay' needs the photo; 'ply' a camera too."""
    paths = {name: Path(f'{stem}{SUFFIXES[name]}') for name in formats}
    if (depth := prediction.depth) is not None:
        if 'color' in paths:
            write_picture(paths['color'], depth_picture(depth, prediction.kind))
        if 'npy' in paths:
            paths['npy'].unlink(missing_ok=True)  # never an old array beside a new record
            _write_record(paths['npy'], kind=prediction.kind)
            with atomic_path(paths['npy']) as partial:
                np.save(partial, depth)
        if 'png16' in paths:
            write_png16(paths['png16'], depth, dict(kind=prediction.kind))
        if 'ply' in paths:
            assert photo is not None and camera is not None
            with atomic_path(paths['ply']) as partial:
                partial.write_bytes(point_cloud(depth, photo, camera))
    if (labels := prediction.labels) is not None:
        if 'mask' in paths:
            _write_record(paths['mask'], kind=CLASSES, classes=list(prediction.classes))
            _write_mask(paths['mask'], labels, prediction.palette)
        if 'overlay' in paths:
            assert photo is not None
            overlay = class_picture(photo, labels, prediction.classes, prediction.palette)
            write_picture(paths['overlay'], overlay)
