"""Rounds the encoder of an export to 8 bits, with ranges taken from real photos."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from mmbanks.errors import InputError
from mmbanks.imports import import_extra, quiet_tools
from mmbanks.inference.onnx_runtimes import (
    OnnxRuntime,
    OpenVinoRuntime,
    import_onnxruntime,
    import_openvino,
)
from mmbanks.inference.predictor import Predictor, Runtime
from mmbanks.io.files import StrPath, find_files
from mmbanks.io.photos import PHOTO_SUFFIXES, read_photo
from mmbanks.io.resizing import check_proportions

FEWEST_PHOTOS, MOST_PHOTOS = 8, 64
# How much may change, on average: of a photo's mean depth, and of its pixels' classes.
TOLERANCES = dict(depth=0.03, classes=0.05)

_CHECKED_EVERY = 4
_ROUNDED = 'MatMul', 'Gemm', 'Conv'  # the rest holds positions and depth, which need their bits
# By their weights' names. They take little of the time, and rounding them blurs edges.
_DECODER = re.compile(r'\.(neck|\w+_head)\.')


def _import_nncf() -> ModuleType:
    # NNCF imports both runtimes, and would leave their telemetry and its own on.
    import_onnxruntime()
    import_openvino()
    with quiet_tools():
        return import_extra('nncf', 'int8')


def choose_photos(folder: StrPath) -> list[str]:
    """The paths of up to `MOST_PHOTOS`, spread over the folder. Fails early if int8 cannot work."""
    names = find_files(folder, PHOTO_SUFFIXES)
    if len(names) < FEWEST_PHOTOS:
        raise InputError(
            f'int8 needs a folder of at least {FEWEST_PHOTOS} photos like those that the model '
            f'will see, but {folder} has {len(names)}.'
        )
    _import_nncf()
    chosen = np.linspace(0, len(names) - 1, min(len(names), MOST_PHOTOS)).round().astype(int)
    return [os.path.join(folder, names[index]) for index in chosen]


def check_photos(photos: Sequence[str], shape: Sequence[int] | None) -> None:
    """Name a photo that cannot be used, before the export takes its time."""
    for photo in photos:
        pixels = read_photo(photo)
        if shape:
            check_proportions(pixels.shape, shape, photo)


def round_to_int8(path: Path, photos: Sequence[str]) -> None:
    """Rewrite the export at `path`. Raises unless it agrees on the photos that are held out."""
    exact = OnnxRuntime(path)
    prepare = Predictor(exact).prepare
    inputs = [prepare(read_photo(photo))[None] for photo in photos]
    checked = inputs[::_CHECKED_EVERY]
    del inputs[::_CHECKED_EVERY]
    _quantise(path, inputs)
    expected = [_answers(exact, photo) for photo in checked]
    for runtime in (OnnxRuntime(path), OpenVinoRuntime(path)):
        actual = [_answers(runtime, photo) for photo in checked]
        for name in expected[0]:
            change = np.mean(
                [_change(new[name], old[name]) for new, old in zip(actual, expected, strict=True)]
            )
            if not change <= TOLERANCES[name]:
                raise InputError(
                    f'int8 changes the {name} of the held-out photos by {change:.1%} (allowed: '
                    f'{TOLERANCES[name]:.0%}), so nothing was written. Export without int8.'
                )


def _quantise(path: Path, inputs: Sequence[np.ndarray]) -> None:
    nncf, onnx = _import_nncf(), import_extra('onnx', 'export')
    model = onnx.load(path)
    kept = [
        node.name
        for node in model.graph.node
        if node.op_type not in _ROUNDED or any(map(_DECODER.search, node.input))
    ]
    with quiet_tools():
        rounded = nncf.quantize(
            model,
            nncf.Dataset([dict(photos=photo) for photo in inputs]),
            subset_size=len(inputs),
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=nncf.IgnoredScope(names=kept, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                disable_bias_correction=True,
                # DINOv2 has a few huge channels, whose range this shares with the weights.
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=0.5),
            ),
        )
    onnx.save(rounded, path)


def _answers(runtime: Runtime, photo: np.ndarray) -> dict[str, np.ndarray]:
    outputs = runtime(photo)
    if 'logits' in outputs:
        outputs['classes'] = outputs.pop('logits').argmax(1)
    return outputs


def _change(new: np.ndarray, old: np.ndarray) -> float:
    if old.dtype.kind == 'i':
        return float(np.mean(new != old))
    return float(np.abs(new - old).mean() / max(np.abs(old).mean(), 1e-9))
