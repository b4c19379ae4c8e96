"""Runs a stored model in PyTorch."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from mmbanks.drawing.banks import Row
from mmbanks.errors import reading
from mmbanks.inference.bank_views import bank_rows
from mmbanks.io.files import StrPath
from mmbanks.networks.devices import choose_device
from mmbanks.networks.loading import load_with
from mmbanks.networks.low_rank import merge_low_rank
from mmbanks.networks.plain import PlainModel, is_plain
from mmbanks.networks.precision import cast_weights_once, set_precision
from mmbanks.nn import FeatureGate, GuidedSampler, PhotoSampler
from mmbanks.weights.description import Description


class PhotoNetwork(nn.Module):
    """A model with its normalisation: the function that is run, and the one that is exported."""

    def __init__(self, model: nn.Module, description: Description) -> None:
        super().__init__()
        self.model = model
        settings = description.model.get('data_preprocessor') or {}
        # Training pipelines read BGR, so the network takes RGB only if they converted it.
        self.takes_rgb = bool(settings.get('bgr_to_rgb') or settings.get('rgb_to_bgr'))
        self.register_buffer('mean', torch.tensor(settings.get('mean') or [0.0] * 3))
        self.register_buffer('std', torch.tensor(settings.get('std') or [1.0] * 3))
        outputs = dict(logits=description.classes, depth=description.depth_kind)
        self.outputs = [name for name, meaning in outputs.items() if meaning is not None]

    def forward(self, photos: Tensor) -> dict[str, Tensor]:
        """(N, H, W, 3) uint8 RGB to 'logits' (N, K, H, W) and/or 'depth' (N, H, W)."""
        x = photos.float() if self.takes_rgb else photos.float().flip(3)
        x = ((x - self.mean) / self.std).permute(0, 3, 1, 2)
        maps = self.model.inference(x, [dict(ori_shape=None, img_shape=x.shape[2:])])
        results = {}
        if 'logits' in self.outputs:
            results['logits'] = self._per_class(maps[:, : self.model.decode_head.out_channels])
        if 'depth' in self.outputs:
            results['depth'] = maps[:, -1]
        return results

    def _per_class(self, logits: Tensor) -> Tensor:
        """A one-channel head's threshold becomes the logit of class 0."""
        head = self.model.decode_head
        if head.out_channels > 1:
            return logits
        threshold = math.log(head.threshold / (1 - head.threshold))
        return torch.cat([torch.full_like(logits, threshold), logits], dim=1)


def _build(description: Description, source: StrPath) -> nn.Module:
    with reading(source, "the model's description"):
        if is_plain(description):
            return PlainModel(description)
    from mmbanks.models.loading import build_described

    return build_described(description, source)


def batch_size_for(device: torch.device) -> int:
    return 1 if device.type == 'cpu' else 8  # one photo's activations already fill a CPU's cache


class TorchRuntime:
    fixed_shape: tuple[int, int] | None = None

    def __init__(self, source: StrPath, device: str | None, precision: str) -> None:
        self.device = choose_device(device)
        self.batch_size = batch_size_for(self.device)
        model, self.description = load_with(_build, source)
        merge_low_rank(model)
        set_precision(model, precision)
        self.network = PhotoNetwork(model, self.description).to(self.device)
        cast_weights_once(model, self.device)
        parts = FeatureGate, GuidedSampler, PhotoSampler
        self.has_banks = any(isinstance(module, parts) for module in model.modules())

    @torch.inference_mode()
    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        outputs = self.network(torch.from_numpy(photos).to(self.device))
        return {name: output.contiguous().cpu().numpy() for name, output in outputs.items()}

    @contextmanager
    def on_half_the_cores(self) -> Iterator[bool]:
        threads = torch.get_num_threads()
        if self.device.type != 'cpu' or threads % 2:
            yield False
            return
        torch.set_num_threads(threads // 2)  # holds for the threads that start from now on too
        try:
            yield True
        finally:
            torch.set_num_threads(threads)

    def bank_rows(self, prepared: np.ndarray, shape: tuple[int, ...]) -> list[Row]:
        """The gates and offsets for one prepared photo, whose original has `shape`."""
        return bank_rows(self.network, torch.from_numpy(prepared[None]).to(self.device), shape)
