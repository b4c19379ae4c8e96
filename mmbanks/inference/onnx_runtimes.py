"""Runs an export on ONNX Runtime or OpenVINO, with their telemetry off."""

import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

import numpy as np

from mmbanks.errors import InputError, check_choice, reading
from mmbanks.imports import import_extra
from mmbanks.inference.openvino_stages import split, value_of
from mmbanks.io.files import StrPath
from mmbanks.weights.description import Description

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
        openvino = import_openvino()
        core = openvino.Core()
        with reading(path, 'the export'):
            model = core.read_model(os.fspath(path))
        key = ['framework', METADATA_KEY]
        text = model.get_rt_info(key).astype(str) if model.has_rt_info(key) else None
        self.description = _description(text, path)
        self.photos = value_of(model.input())
        self.results = {
            result.output(0).any_name: value_of(result.input_value(0))
            for result in model.get_results()
        }
        self.lock = threading.Lock()  # a request has one set of buffers, and uses every core
        self.stages = []
        for stage in split(openvino, model):
            hint = 'f32' if stage.exact else hints[precision]
            part = openvino.Model(list(stage.outputs.values()), list(stage.inputs.values()))
            compiled = core.compile_model(
                part, 'CPU', {'INFERENCE_PRECISION_HINT': hint} if hint else {}
            )
            self.stages.append(
                (compiled.create_infer_request(), list(stage.inputs), list(stage.outputs))
            )

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        with self.lock:
            return self._run(photos)

    def _run(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        values = {self.photos: photos}
        for request, inputs, outputs in self.stages:
            request.infer([values[key] for key in inputs], share_inputs=True, share_outputs=True)
            values.update(
                zip(outputs, (tensor.data for tensor in request.output_tensors), strict=True)
            )
        return {name: values[key].copy() for name, key in self.results.items()}


def open_export(
    path: StrPath, runtime: str | None, precision: str
) -> OnnxRuntime | OpenVinoRuntime:
    runtime = runtime or ('openvino' if importlib.util.find_spec('openvino') else 'onnxruntime')
    check_choice('runtime', runtime, ('onnxruntime', 'openvino'))
    return (OpenVinoRuntime if runtime == 'openvino' else OnnxRuntime)(path, precision)
