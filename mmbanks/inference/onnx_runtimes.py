"""Runs an export on ONNX Runtime or OpenVINO, with their telemetry off."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from mmbanks.core.description import Description
from mmbanks.core.errors import InputError, check_choice, reading
from mmbanks.core.files import StrPath
from mmbanks.core.imports import import_extra

METADATA_KEY = 'mmbanks'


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


class OnnxRuntime:
    batch_size = 1

    def __init__(self, path: StrPath, precision: str = 'auto') -> None:
        check_choice('On ONNX Runtime, precision', precision, ('auto', 'float32'))
        onnxruntime = import_onnxruntime()
        with reading(path, 'the export'):
            self.session = onnxruntime.InferenceSession(
                Path(path).read_bytes(), providers=['CPUExecutionProvider']
            )
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.description = _description(metadata.get(METADATA_KEY), path)

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, {'photos': photos}), strict=True))


class OpenVinoRuntime:
    batch_size = 1

    def __init__(self, path: StrPath, precision: str = 'auto') -> None:
        hints = {'auto': None, 'float32': 'f32', 'bfloat16': 'bf16'}
        check_choice('precision', precision, hints)
        self.core = import_openvino().Core()
        self.settings = {'INFERENCE_PRECISION_HINT': hints[precision]} if hints[precision] else {}
        with reading(path, 'the export'):
            self.model = self.core.read_model(os.fspath(path))
        key = ['framework', METADATA_KEY]
        text = self.model.get_rt_info(key).astype(str) if self.model.has_rt_info(key) else None
        self.description = _description(text, path)
        self.compiled = self.core.compile_model(self.model, 'CPU', self.settings)

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        return {port.any_name: value for port, value in self.compiled(photos).items()}


def open_export(
    path: StrPath, runtime: str | None, precision: str
) -> OnnxRuntime | OpenVinoRuntime:
    runtime = runtime or ('openvino' if importlib.util.find_spec('openvino') else 'onnxruntime')
    check_choice('runtime', runtime, ('onnxruntime', 'openvino'))
    return (OpenVinoRuntime if runtime == 'openvino' else OnnxRuntime)(path, precision)
