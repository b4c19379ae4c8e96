"""The models that can make pseudo-labels: ours, Depth Anything V2, and any of transformers."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch

from mmbanks.errors import InputError, check_choice, reading
from mmbanks.imports import import_extra
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.predictor import load_predictor
from mmbanks.inference.streaming import BatchModel
from mmbanks.inference.torch_runtime import batch_size_for
from mmbanks.kinds import METRES, RELATIVE
from mmbanks.networks.devices import choose_device
from mmbanks.networks.precision import PRECISIONS
from mmbanks.weights.sources import (
    identify_transformers_model,
    needs_transformers,
    transformers_settings,
)

# 'dpt' is absent: some of its checkpoints predict metres, and others inverse depth.
_KINDS = {'depth_anything': METRES, 'zoedepth': METRES, 'glpn': METRES, 'depth_pro': METRES}


class TransformersTeacher:
    """Uses the model's own preprocessing.

    'auto' precision is float32: an unknown network's last layer cannot be spared, as ours is, so
    bfloat16 leaves steps of up to 0.8% in its depth.
    """

    def __init__(self, source: str, kind: str, device: str | None, precision: str) -> None:
        check_choice('precision', precision, PRECISIONS)
        transformers = import_extra('transformers', 'teacher')
        self.kind = kind
        self.lowered = precision == 'bfloat16'
        self.device = choose_device(device)
        self.batch_size = batch_size_for(self.device)
        with reading(source, 'the teacher'):
            self.processor = transformers.AutoImageProcessor.from_pretrained(
                source, trust_remote_code=False
            )
            model, report = transformers.AutoModelForDepthEstimation.from_pretrained(
                source,
                trust_remote_code=False,
                weights_only=True,
                attn_implementation='eager',  # a config could otherwise name a kernel to download
                output_loading_info=True,
            )
        # Many published DPT files leave out the deepest fusion layer's unused unit.
        unused = 'neck.fusion_stage.layers.0.residual_layer1.'
        if missing := sorted(key for key in report['missing_keys'] if not key.startswith(unused)):
            raise InputError(f'{source} lacks {len(missing)} weights, such as {missing[0]}.')
        self.model = model.float().eval().to(self.device)
        self.made_by: Mapping[str, Any] = identify_transformers_model(source)

    def prepare(self, photo: np.ndarray) -> np.ndarray:
        inputs = self.processor(
            photo.copy(), input_data_format='channels_last', return_tensors='pt'
        )
        return inputs['pixel_values'][0].numpy()

    def on_half_the_cores(self) -> AbstractContextManager[bool]:
        return nullcontext(False)  # an unknown network may not be safe in two threads

    @torch.inference_mode()
    def predict(
        self, prepared: Sequence[np.ndarray], photos: Sequence[np.ndarray]
    ) -> list[Prediction]:
        pixels = torch.from_numpy(np.stack(prepared)).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16) if self.lowered else nullcontext():
            outputs = self.model(pixel_values=pixels)
        outputs.predicted_depth = outputs.predicted_depth.float()
        shapes = [photo.shape[:2] for photo in photos]
        # The sizes go by position: ZoeDepth calls them source sizes, the others target sizes.
        results = self.processor.post_process_depth_estimation(outputs, shapes)
        return [
            Prediction(self.kind, result['predicted_depth'].reshape(shape).float().cpu().numpy())
            for result, shape in zip(results, shapes, strict=True)
        ]


def load_teacher(
    source: str, kind: str | None, size: int | None, device: str | None, precision: str
) -> BatchModel:
    """`kind` is needed only where the model's files do not say what it predicts."""
    settings = transformers_settings(source)
    if os.path.isfile(source) or not needs_transformers(settings):
        predictor = load_predictor(source, size, device, precision)
        if predictor.description.depth_kind is None:
            raise InputError(f'{source} predicts no depth, so it cannot teach.')
        return predictor
    if size is not None:
        raise InputError(f'--size does not apply to {source}, which brings its own preprocessing.')
    if not (kind := kind or _KINDS.get(settings['model_type'])):
        raise InputError(
            f'{source} does not say what it predicts. Add --teacher-output {METRES} or '
            f'--teacher-output {RELATIVE}.'
        )
    return TransformersTeacher(source, kind, device, precision)
