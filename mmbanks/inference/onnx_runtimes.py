"""Runs an export on ONNX Runtime or OpenVINO, with their telemetry off."""

import importlib.util
import os
import re
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from mmbanks.errors import InputError, check_choice, reading
from mmbanks.imports import import_extra
from mmbanks.io.files import StrPath
from mmbanks.weights.description import Description

METADATA_KEY = 'mmbanks'
LOWERABLE_KEY = 'mmbanks_lowerable'  # marks a graph that is right in half precision too

_CUDA = 'CUDAExecutionProvider'


def _description(text: str | None, path: StrPath) -> Description:
    if text is None:
        raise InputError(
            f'{path} was not made by mmbanks export, so its output has no known meaning.'
        )
    return Description.from_json(text, path)


def import_onnxruntime() -> ModuleType:
    os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')
    onnxruntime = import_extra('onnxruntime', 'export')
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def import_openvino() -> ModuleType:
    # OpenVINO reports its import unless this package is missing; then it uses a silent stub.
    sys.modules.setdefault('openvino_telemetry', None)  # type: ignore[arg-type]
    return import_extra('openvino', 'openvino')


def _fixed_shape(sides: Sequence[object]) -> tuple[int, int] | None:
    """(H, W) of an input's (N, H, W, 3), if both are numbers."""
    height, width = sides[1:3]
    return (height, width) if isinstance(height, int) and isinstance(width, int) else None


def has_openvino() -> bool:
    return importlib.util.find_spec('openvino') is not None


class OnnxRuntime:
    name = 'ONNX Runtime'
    batch_size = 1

    def __init__(self, path: StrPath, precision: str = 'auto', gpu: int | None = None) -> None:
        check_choice('On ONNX Runtime, precision', precision, ('auto', 'float32'))
        onnxruntime = import_onnxruntime()
        on_gpu = (
            [] if gpu is None else [(_CUDA, dict(device_id=gpu, use_tf32=int(precision == 'auto')))]
        )
        if on_gpu:
            _require_cuda(onnxruntime.get_available_providers())
        with reading(path, 'the export'):
            self.session = onnxruntime.InferenceSession(
                Path(path).read_bytes(), providers=[*on_gpu, 'CPUExecutionProvider']
            )
        if on_gpu:  # a provider that fails to start is dropped with only a warning
            _require_cuda(self.session.get_providers())
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.description = _description(metadata.get(METADATA_KEY), path)
        self.fixed_shape = _fixed_shape(self.session.get_inputs()[0].shape)

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, {'photos': photos}), strict=True))


def _require_cuda(providers: Sequence[str]) -> None:
    if _CUDA not in providers:
        raise InputError(
            'ONNX Runtime cannot use a CUDA GPU here. That needs the package onnxruntime-gpu in '
            'place of onnxruntime, with the CUDA and cuDNN libraries that it was built for.'
        )


class OpenVinoRuntime:
    name = 'OpenVINO'
    batch_size = 1

    def __init__(self, path: StrPath, precision: str = 'auto') -> None:
        hints = {'auto': None, 'float32': 'f32', 'bfloat16': 'bf16'}
        check_choice('precision', precision, hints)
        core = import_openvino().Core()
        with reading(path, 'the export'):
            model = core.read_model(os.fspath(path))
        key = ['framework', METADATA_KEY]
        text = model.get_rt_info(key).astype(str) if model.has_rt_info(key) else None
        self.description = _description(text, path)
        sides = model.input().partial_shape
        self.fixed_shape = _fixed_shape([n.get_length() if n.is_static else None for n in sides])
        hint = hints[precision] if model.has_rt_info(['framework', LOWERABLE_KEY]) else 'f32'
        settings = {'INFERENCE_PRECISION_HINT': hint} if hint else {}
        self.request = core.compile_model(model, 'CPU', settings).create_infer_request()
        self.names = [output.any_name for output in model.outputs]
        self.lock = threading.Lock()  # a request has one set of buffers, and uses every core

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        with self.lock:
            outputs = self.request.infer([photos])
        return {name: outputs[name] for name in self.names}


def open_export(
    path: StrPath, runtime: str | None, precision: str, device: str | None
) -> OnnxRuntime | OpenVinoRuntime:
    if runtime is not None:
        check_choice('runtime', runtime, ('onnxruntime', 'openvino'))
    if device in (None, 'cpu'):
        on_openvino = runtime == 'openvino' or (not runtime and has_openvino())
        return (OpenVinoRuntime if on_openvino else OnnxRuntime)(path, precision)
    gpu = re.fullmatch(r'cuda(?::(\d+))?', str(device))
    if not gpu or runtime == 'openvino':
        raise InputError(
            f'An export runs on cpu or, under onnxruntime, on cuda. It cannot run on {device}'
            + (f' under {runtime}.' if runtime else '.')
        )
    return OnnxRuntime(path, precision, int(gpu[1] or 0))
