"""The work of `mmbanks predict`: which inputs, under which names, in which formats."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from mmbanks.errors import InputError, check_choice, raise_failures
from mmbanks.inference.output_folder import (
    FRAMES_SUFFIX,
    VIDEO_FORMATS,
    remove_stale,
    save_prediction,
)
from mmbanks.inference.point_cloud import Camera
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.predictor import Predictor
from mmbanks.inference.streaming import predict_files
from mmbanks.inference.writers import SUFFIXES, Record, check_kind, record_of, write_picture
from mmbanks.io.files import find_files
from mmbanks.io.media import MEDIA_SUFFIXES, VIDEO_SUFFIXES, is_video, skipped_media
from mmbanks.io.photos import PHOTO_SUFFIXES

_INPUT_SUFFIXES = PHOTO_SUFFIXES + VIDEO_SUFFIXES
_OUTPUT_SUFFIXES = (*SUFFIXES.values(), *VIDEO_FORMATS.values())
_OWN_ENDINGS = tuple(before + after for before in _INPUT_SUFFIXES for after in _OUTPUT_SUFFIXES)
_USUAL_FORMATS = 'color', 'npy', 'mask', 'overlay'


def _is_own_output(name: str) -> bool:
    name = name.lower()
    return name.endswith(_OWN_ENDINGS) or any(
        f'{s}{FRAMES_SUFFIX}/' in name for s in VIDEO_SUFFIXES
    )


def find_inputs(inputs: Sequence[str], out_dir: str) -> dict[str, str]:
    """{name: path}. A name is the path below the inputs' common folder, so no two are alike."""
    paths, folders = [], []
    for given in map(os.path.abspath, inputs):
        if os.path.isdir(given):
            found = [n for n in find_files(given, MEDIA_SUFFIXES) if not _is_own_output(n)]
            if not found:
                raise InputError(f'{given} holds no photo or video ({", ".join(_INPUT_SUFFIXES)}).')
            paths += [os.path.join(given, name) for name in found]
            folders.append(given)
        elif os.path.isfile(given):
            paths.append(given)
            folders.append(os.path.dirname(given))
        else:
            raise InputError(f'{given}: no such file or folder.')
    root = os.path.commonpath(folders)
    files = {os.path.relpath(path, root): path for path in paths}
    taken = {os.path.realpath(path) for path in paths if path.endswith(_OUTPUT_SUFFIXES)}
    for name in files if taken else ():
        for output in (os.path.join(out_dir, name + suffix) for suffix in _OUTPUT_SUFFIXES):
            if os.path.realpath(output) in taken:
                raise InputError(
                    f'{output} is an input and would be overwritten. Choose another -o.'
                )
    return files


def _check_formats(predictor: Predictor, formats: Sequence[str]) -> None:
    for name in formats:
        check_choice('For this model, --save', name, [*predictor.formats, 'banks'])
        check_kind(name, predictor.kind)
    if 'banks' in formats:
        predictor.check_banks()


def predict_all(
    predictor: Predictor,
    files: dict[str, str],
    out_dir: str,
    formats: Sequence[str] | None,
    camera: Camera | None,
) -> None:
    """Without `formats`, photos get a picture and an array or mask, and videos a picture."""
    _check_formats(predictor, formats or ())
    photo_formats = formats or [name for name in predictor.formats if name in _USUAL_FORMATS]
    video_formats = formats or [name for name in predictor.formats if name in VIDEO_FORMATS]
    skipped = skipped_media(files.values(), _INPUT_SUFFIXES)
    videos = {name: path for name, path in files.items() if is_video(name)}
    photos = {n: path for n, path in files.items() if n not in videos and path not in skipped}

    def save(stem: Path, prediction: Prediction, names: Collection[str], record: Record) -> None:
        save_prediction(stem, prediction, [n for n in names if n != 'banks'], record, camera)
        if 'banks' in names and prediction.photo is not None:
            picture = np.asarray(predictor.plot_banks(prediction.photo))
            write_picture(Path(f'{stem}{SUFFIXES["banks"]}'), picture, record)

    def save_photo(name: str, prediction: Prediction) -> None:
        stem, record = Path(out_dir, name), record_of(prediction)
        save(stem, prediction, photo_formats, record)
        remove_stale(stem, record, predictor.formats)

    failures = predict_files(predictor, photos, save_photo)
    for name, path in videos.items():
        from mmbanks.inference.video_job import predict_video  # photos need not wait for FFmpeg

        try:
            predict_video(predictor, path, Path(out_dir, name), video_formats, save)
        except InputError as error:
            failures.append(str(error))
    raise_failures([*failures, *skipped.values()])
