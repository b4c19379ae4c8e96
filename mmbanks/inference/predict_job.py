"""The work of `mmbanks predict`: which inputs, under which names, in which formats."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmbanks.errors import InputError, check_choice, raise_failures
from mmbanks.inference.point_cloud import Camera
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.predictor import Predictor
from mmbanks.inference.streaming import predict_files
from mmbanks.inference.videos import FRAMES_SUFFIX, VIDEO_FORMATS, VIDEO_SUFFIXES, predict_video
from mmbanks.inference.writers import CLASS_FORMATS, DEPTH_FORMATS, SUFFIXES, save_prediction
from mmbanks.io.files import find_files
from mmbanks.io.photos import PHOTO_SUFFIXES
from mmbanks.kinds import METRES

_INPUT_SUFFIXES = PHOTO_SUFFIXES + VIDEO_SUFFIXES
_OUTPUT_SUFFIXES = (*SUFFIXES.values(), *VIDEO_FORMATS.values())
_OWN_ENDINGS = tuple(before + after for before in _INPUT_SUFFIXES for after in _OUTPUT_SUFFIXES)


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
            found = [n for n in find_files(given, _INPUT_SUFFIXES) if not _is_own_output(n)]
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


def _offered_formats(predictor: Predictor) -> list[str]:
    description = predictor.description
    return [
        *(DEPTH_FORMATS if description.depth_kind else ()),
        *(CLASS_FORMATS if description.classes else ()),
    ]


def predict_all(
    predictor: Predictor,
    files: dict[str, str],
    out_dir: str,
    formats: Sequence[str] | None,
    camera: Camera | None,
) -> None:
    """Without `formats`, photos get a picture and an array or mask, and videos a picture."""
    offered = _offered_formats(predictor)
    for name in formats or ():
        check_choice('For this model, --save', name, offered)
    if 'ply' in (formats or ()) and predictor.kind != METRES:
        raise InputError(f'A point cloud needs metres, but this model predicts {predictor.kind}.')
    photo_formats = formats or [name for name in offered if name not in ('png16', 'ply')]
    video_formats = formats or [name for name in offered if name in VIDEO_FORMATS]
    videos = {name: path for name, path in files.items() if name.lower().endswith(VIDEO_SUFFIXES)}
    photos = {name: path for name, path in files.items() if name not in videos}

    def save(name: str, photo: np.ndarray, prediction: Prediction) -> None:
        save_prediction(Path(out_dir, name), prediction, photo_formats, photo, camera)

    failures = predict_files(predictor, photos, save)
    for name, path in videos.items():
        try:
            predict_video(predictor, path, Path(out_dir, name), video_formats, camera)
        except InputError as error:
            failures.append(str(error))
    raise_failures(failures)
