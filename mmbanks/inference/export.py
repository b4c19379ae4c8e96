"""Writes a model as one ONNX file, which is proved before it is kept, or in the zoo's form."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from mmbanks.errors import InputError, check_choice
from mmbanks.imports import import_extra, quiet_tools
from mmbanks.inference.int8 import check_photos, choose_photos, round_to_int8
from mmbanks.inference.onnx_runtimes import (
    LOWERABLE_KEY,
    METADATA_KEY,
    OnnxRuntime,
    OpenVinoRuntime,
    has_openvino,
)
from mmbanks.inference.predictor import Runtime
from mmbanks.inference.torch_runtime import TorchRuntime
from mmbanks.io.files import StrPath, atomic_path
from mmbanks.io.resizing import MAX_ASPECT, check_size
from mmbanks.kinds import METRES
from mmbanks.models.publishing import publish
from mmbanks.weights.description import Description
from mmbanks.weights.sources import locate

OPSET = 18
TOLERANCE = 1e-3
# (photos, rows, columns), with the sides in steps of the model's multiple.
_TRACED = 2, 18, 24
_CHECKED = (1, 21, 15), (3, 9, 13)


def _test_photos(shape: tuple[int, int, int], multiple: int) -> np.ndarray:
    count, rows, columns = shape
    coarse = np.random.default_rng(0).integers(0, 256, (count, rows, columns, 3), np.uint8)
    return np.stack([cv2.resize(photo, None, fx=multiple, fy=multiple) for photo in coarse])


def export(
    model: StrPath,
    path: StrPath,
    *,
    shape: Sequence[int] | None = None,
    int8: StrPath | None = None,
) -> Path:
    """Write a model as one file, and return its path.

    Args:
        model: A zoo name, a checkpoint, or Depth Anything by hub id or path.
        path: Ends in `.onnx`, for a file that is kept only if it matches PyTorch, or in
            `.safetensors`, for small weights to publish.
        shape: For ONNX, the one (H, W) that the graph takes, a photo at a time. By default it
            takes any number of photos of any size.
        int8: For ONNX, a folder of typical photos, on which 8-bit arithmetic is fitted and checked.
    """
    path = Path(path)
    check_choice(f'The suffix of {path}', path.suffix, ('.onnx', '.safetensors'))
    if path.resolve() == locate(model).resolve():
        raise InputError(f'{path} is the model itself. Choose another file.')
    if path.suffix == '.onnx':
        _write_onnx(model, path, shape, [] if int8 is None else choose_photos(int8))
    elif shape is None and int8 is None:
        publish(model, path)
    else:
        raise InputError('A shape and int8 apply only to an .onnx file.')
    return path


def _in_steps(shape: Sequence[int], description: Description) -> tuple[int, int, int]:
    """A fixed (H, W) as (photos, rows, columns), if the model can be trusted with it."""
    multiple = description.multiple
    if len(shape) != 2 or any(not isinstance(n, int) or n < 1 or n % multiple for n in shape):
        raise InputError(
            f'The shape must be a height and a width in multiples of {multiple}, not {shape}.'
        )
    check_size(size := min(shape))
    if max(shape) > MAX_ASPECT * size:
        raise InputError(f'One side of the shape may be at most {MAX_ASPECT} times the other.')
    if description.depth_kind == METRES and not description.knows_size(size):
        known = ' to '.join(map(str, description.trained_sizes or ())) or description.size
        raise InputError(f"This model's metres hold at a short side of {known}, not of {size}.")
    return 1, shape[0] // multiple, shape[1] // multiple


def _write_onnx(
    source: StrPath, path: Path, shape: Sequence[int] | None, int8_photos: Sequence[str]
) -> None:
    import_extra('onnxscript', 'export')
    reference, traced = (TorchRuntime(source, 'cpu', 'float32') for _ in range(2))
    description, network = traced.description, traced.network.eval()
    if (description.model.get('test_cfg') or {}).get('mode') == 'slide':
        raise InputError(f'{source} predicts by sliding windows, which an export cannot hold.')
    if description.model['backbone']['type'] == 'RepViT':
        from timm.utils import reparameterize_model

        reparameterize_model(network.model.backbone.timm_model, inplace=True)
    multiple, fixed = description.multiple, None if shape is None else _in_steps(shape, description)
    check_photos(int8_photos, shape)
    rows, columns = (multiple * torch.export.Dim(name) for name in ('rows', 'columns'))
    with quiet_tools():
        program = torch.onnx.export(
            network,
            (torch.from_numpy(_test_photos(fixed or _TRACED, multiple)),),
            input_names=['photos'],
            output_names=network.outputs,
            dynamic_shapes=None
            if fixed
            else ({0: torch.export.Dim('batch'), 1: rows, 2: columns},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update({METADATA_KEY: description.to_json(), LOWERABLE_KEY: '1'})
    with atomic_path(path) as partial:
        program.save(partial, external_data=False)
        # Each runtime rewrites the graph in its own way, so one cannot vouch for the other.
        for runtime in (OnnxRuntime, OpenVinoRuntime) if has_openvino() else (OnnxRuntime,):
            shapes = [fixed] if fixed else _CHECKED
            error = _largest_error(runtime(partial, 'float32'), reference, shapes)
            if not error <= TOLERANCE:
                raise InputError(
                    f'On {runtime.name}, the export of {source} differs from PyTorch by '
                    f'{error:.2g} (allowed: {TOLERANCE:g}), so {path} was not written.'
                )
        if int8_photos:
            round_to_int8(partial, int8_photos)


def _largest_error(
    exported: Runtime, reference: TorchRuntime, shapes: Iterable[tuple[int, int, int]]
) -> float:
    errors = []
    for shape in shapes:
        photos = _test_photos(shape, reference.description.multiple)
        actual = exported(photos)
        for name, expected in reference(photos).items():
            if actual[name].shape != expected.shape:
                return float('inf')
            errors.append(np.abs(actual[name] - expected).max() / max(np.abs(expected).max(), 1e-9))
    return float(np.max(errors))
