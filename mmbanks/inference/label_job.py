"""The work of `mmbanks label`."""

import hashlib
import os
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mmbanks.errors import InputError, raise_failures
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.streaming import BatchModel, predict_files
from mmbanks.io import label_store
from mmbanks.io.depth_files import write_png16
from mmbanks.io.files import find_files
from mmbanks.io.lists import read_list
from mmbanks.io.photos import PHOTO_SUFFIXES
from mmbanks.kinds import METRES, RELATIVE

_NEAREST = 0.01  # metres


def find_photos(images: str, out_dir: str) -> dict[str, str]:
    """{name: path} from a folder, or from a list whose paths start at the list's folder."""
    if os.path.isdir(images):
        if Path(out_dir).resolve().is_relative_to(Path(images).resolve()):
            raise InputError(f'-o must lie outside {images}, or labels would be taken for photos.')
        root, names = images, find_files(images, PHOTO_SUFFIXES)
    elif os.path.isfile(images) and not images.lower().endswith(PHOTO_SUFFIXES):
        root = os.path.dirname(images)
        names = sorted({photo.lstrip('/') for (photo,) in read_list(images, 1)})
        if outside := [
            name for name in names if '..' in name and '..' in PurePosixPath(name).parts
        ]:
            raise InputError(f'{images} lists {outside[0]}; its paths must stay below its folder.')
    else:
        raise InputError(f'{images} is neither a folder of photos nor a list of them.')
    if not names:
        raise InputError(f'{images} holds no photo ({", ".join(PHOTO_SUFFIXES)}).')
    return {name: os.path.join(root, name) for name in names}


def teacher_record(teacher: str, size: int | None) -> dict[str, Any]:
    """Names the teacher. A local one goes by its content, so that it may move but not change."""
    record: dict[str, Any] = dict(kind=RELATIVE, teacher=teacher, size=size)
    if (path := Path(teacher)).exists():
        digest = hashlib.sha256()
        for part in (
            [path]
            if path.is_file()
            else (path / n for n in find_files(path, ['.safetensors', '.bin']))
        ):
            digest.update(part.read_bytes())
        record.update(teacher=path.resolve().name, sha256=digest.hexdigest())
    return record


def check_folder(out_dir: str, record: dict[str, Any]) -> None:
    earlier = label_store.read_manifest(out_dir)
    if earlier is None and find_files(out_dir, [label_store.SUFFIX]):
        raise InputError(f'{out_dir} holds pictures that are no labels of ours. Choose another -o.')
    if earlier not in (None, record):
        raise InputError(
            f'{out_dir} holds labels from {earlier}, which must not be mixed with {record}. '
            'Choose another -o.'
        )


def label_all(
    teacher: BatchModel, files: dict[str, str], out_dir: str, record: dict[str, Any]
) -> int:
    """Label the photos that have no label yet, and return their number."""

    def label_path(name: str) -> str:
        return os.path.join(out_dir, name + label_store.SUFFIX)

    def save(name: str, _: np.ndarray, prediction: Prediction) -> None:
        depth = prediction.depth
        if depth is None or not np.isfinite(depth).all():
            raise InputError(f'The teacher gave no finite depth for {files[name]}.')
        inverse = 1 / depth.clip(_NEAREST) if prediction.kind == METRES else depth.clip(0)
        write_png16(label_path(name), inverse, record)

    label_store.write_manifest(out_dir, record)
    missing = {name: path for name, path in files.items() if not os.path.exists(label_path(name))}
    raise_failures(predict_files(teacher, missing, save))
    return len(missing)
