"""Remembers what never changes between runs: decoded frames, and a frozen encoder's features."""

import hashlib
from collections.abc import Callable, Sequence

import torch
from mmcv.transforms import BaseTransform, Compose
from mmseg.registry import TRANSFORMS
from torch import Tensor, nn

_frames: dict[tuple[str, str], dict] = {}
_features: dict[tuple[str, bytes], Tensor] = {}


@TRANSFORMS.register_module()
class Remembered(BaseTransform):
    """Runs deterministic `transforms` once per photo. Later ones must not write into its arrays."""

    def __init__(self, transforms: Sequence[dict]) -> None:
        self.name = repr(transforms)
        self.transforms = Compose(transforms)

    def transform(self, results: dict) -> dict:
        key = self.name, results['img_path']
        if key not in _frames:
            _frames[key] = self.transforms(results)
        return dict(_frames[key])


def remember_features(encoder: nn.Module) -> None:
    """Make a frozen DINOv2 compute each distinct image once per process."""
    encode: Callable[[Tensor], tuple[Tensor, ...]] = encoder.forward
    name = repr((encoder.weights, encoder.out_indices))

    def of_one(image: Tensor) -> Tensor:
        """(3, H, W) to (4, h, w, C)."""
        key = name, hashlib.sha1(image.cpu().numpy().tobytes()).digest()
        if key not in _features:
            _features[key] = torch.cat(encode(image[None])).permute(0, 2, 3, 1).half()
        return _features[key]

    def forward(images: Tensor) -> tuple[Tensor, ...]:
        maps = torch.stack([of_one(image) for image in images], dim=1)
        return tuple(maps.float().permute(0, 1, 4, 2, 3))

    encoder.forward = forward
