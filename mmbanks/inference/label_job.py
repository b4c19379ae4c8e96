"""The work of `mmbanks label`."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mmbanks.errors import InputError, raise_failures
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.streaming import BatchModel, predict_files
from mmbanks.io import label_store
from mmbanks.io.depth_files import read_png16, read_png16_record, write_png16
from mmbanks.io.files import find_files, sha256_of
from mmbanks.io.lists import read_list
from mmbanks.io.media import MEDIA_SUFFIXES, skipped_media
from mmbanks.io.photos import PHOTO_SUFFIXES
from mmbanks.io.progress import track
from mmbanks.kinds import METRES, RELATIVE

_NEAREST = 0.01  # metres
_SPOT_CHECKS = 8
_SAME_LABEL = 0.03  # another precision or device moves a label by less, on average


def find_photos(images: str, out_dir: str) -> dict[str, str]:
    """{name: path} from a folder, or from a list whose paths start at the list's folder."""
    if os.path.isdir(images):
        if Path(out_dir).resolve().is_relative_to(Path(images).resolve()):
            raise InputError(f'-o must lie outside {images}, or labels would be taken for photos.')
        root, names = images, find_files(images, MEDIA_SUFFIXES)
    elif os.path.isfile(images) and not images.lower().endswith(MEDIA_SUFFIXES):
        root = os.path.dirname(images)
        names = sorted({photo.replace('\\', '/').lstrip('/') for (photo,) in read_list(images, 1)})
        if outside := [
            name for name in names if '..' in name and '..' in PurePosixPath(name).parts
        ]:
            raise InputError(f'{images} lists {outside[0]}; its paths must stay below its folder.')
    else:
        raise InputError(f'{images} is neither a folder of photos nor a list of them.')
    if not names:
        raise InputError(f'{images} holds no photo ({", ".join(PHOTO_SUFFIXES)}).')
    return {name: os.path.join(root, name) for name in names}


def teacher_record(teacher: BatchModel, size: int | None) -> dict[str, Any]:
    """A teacher goes by its content, so that it may move but not change."""
    name, sha256 = teacher.made_by['model'], teacher.made_by['model_sha256']
    return dict(kind=RELATIVE, teacher=name, size=size, sha256=sha256, teacher_output=teacher.kind)


def _label_path(out_dir: str, name: str) -> str:
    return os.path.join(out_dir, name + label_store.SUFFIX)


def _inverse_depth(prediction: Prediction, path: str) -> np.ndarray:
    depth = prediction.depth
    if depth is None or not np.isfinite(depth).all():
        raise InputError(f'The teacher gave no finite depth for {path}.')
    return 1 / depth.clip(_NEAREST) if prediction.kind == METRES else depth.clip(0)


def _is_current(label: str, photo: str) -> bool | None:
    """Whether `label` was made from `photo`. None if it may be, but records no photo."""
    try:
        if (record := read_png16_record(label)) is None:
            return False
        if label_store.PHOTO_KEY in record:
            return record[label_store.PHOTO_KEY] == sha256_of(photo)
        return None if os.path.getmtime(photo) <= os.path.getmtime(label) else False
    except InputError, OSError:  # no label yet; an unreadable photo is named when its turn comes
        return False


def _teacher_agrees(teacher: BatchModel, files: dict[str, str], out_dir: str) -> bool:
    """Labels a few of the photos again, to see whether the stored labels are theirs."""
    agreed = []

    def compare(name: str, prediction: Prediction) -> None:
        new = _inverse_depth(prediction, files[name])
        old = read_png16(_label_path(out_dir, name))[0]
        same_shape = old.shape == new.shape
        agreed.append(same_shape and np.abs(old - new).mean() <= _SAME_LABEL * new.mean())

    names = list(files)[:: 1 + len(files) // _SPOT_CHECKS]
    predict_files(teacher, {name: files[name] for name in names}, compare)
    return all(agreed)


def _due(teacher: BatchModel, files: dict[str, str], out_dir: str) -> dict[str, str]:
    """The photos without a label, or whose label is that of another photo."""
    current = {
        name: _is_current(_label_path(out_dir, name), files[name])
        for name in track(files, 'Earlier labels', len(files))
    }
    unproven = {name: path for name, path in files.items() if current[name] is None}
    kept = (True, None) if _teacher_agrees(teacher, unproven, out_dir) else (True,)
    return {name: path for name, path in files.items() if current[name] not in kept}


def label_all(
    teacher: BatchModel, files: dict[str, str], out_dir: str, record: dict[str, Any]
) -> int:
    """Label the photos that have no label of their own yet, and return their number."""

    def save(name: str, prediction: Prediction) -> None:
        own = {**record, label_store.PHOTO_KEY: sha256_of(files[name])}
        write_png16(_label_path(out_dir, name), _inverse_depth(prediction, files[name]), own)

    label_store.claim(out_dir, record)
    skipped = skipped_media(files.values(), PHOTO_SUFFIXES)
    due = _due(teacher, {n: path for n, path in files.items() if path not in skipped}, out_dir)
    raise_failures([*predict_files(teacher, due, save), *skipped.values()])
    return len(due)
