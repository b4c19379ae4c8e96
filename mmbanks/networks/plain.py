"""Builds a described model of our own parts for prediction, without the host."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmbanks.kinds import CLASSES
from mmbanks.networks.dinov2 import DINOv2
from mmbanks.networks.head import BankHead
from mmbanks.networks.neck import BankNeck, passing_photo
from mmbanks.weights.description import Description, nested_dicts

_HEADS = 'decode_head', 'depth_head'
_PARTS = dict(backbone='DINOv2', neck='BankNeck', **dict.fromkeys(_HEADS, 'BankRefineHead'))
_AROUND_PARTS = {
    'EncoderDecoder', 'DepthEncoderDecoder', 'JointEncoderDecoder',
    'SegDataPreProcessor', 'DepthDataPreProcessor',
}  # fmt: skip


def is_plain(description: Description) -> bool:
    """Whether `PlainModel` can stand for the host's model."""
    model, known = description.model, {*_PARTS.values(), *_AROUND_PARTS, None}
    return (
        all(part.get('type') in known and '_scope_' not in part for part in nested_dicts(model))
        and all(model[name]['type'] == kind for name, kind in _PARTS.items() if model.get(name))
        and bool(model.get('neck'))
        and (model.get('test_cfg') or {}).get('mode', 'whole') == 'whole'
    )


class _LastLayer(nn.Module):
    """All that prediction needs of the host's `BaseDecodeHead`, with its defaults."""

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int,
        num_classes: int,
        align_corners: bool,
        out_channels: int | None = None,
        threshold: float | None = None,
        **for_training: Any,
    ) -> None:
        super().__init__()
        self.channels, self.align_corners = channels, align_corners
        self.out_channels = out_channels or num_classes
        self.threshold = 0.3 if threshold is None else threshold
        self.conv_seg = nn.Conv2d(channels, self.out_channels, 1)

    def cls_seg(self, features: Tensor) -> Tensor:
        return self.conv_seg(features)


class _Head(BankHead, _LastLayer):
    pass


class PlainModel(nn.Module):
    """Has the weights' names and the `inference` of the host's model, for whole photos."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        options = {
            name: {key: value for key, value in part.items() if key != 'type'}
            for name in _PARTS
            if (part := description.model.get(name))
        }
        with_photo = options['backbone'].pop('with_photo', False)
        self.backbone = passing_photo(DINOv2(**options['backbone']), with_photo)
        self.neck = BankNeck(**options['neck'])
        self.heads = [name for name in _HEADS if name in options]
        for name in self.heads:
            self.add_module(name, _Head(**options[name]))
        self.test_cfg = dict(mode='whole')
        last = self.get_submodule(self.heads[-1]).output
        self.depth_kind = None if last == CLASSES else last

    def inference(self, x: Tensor, metas: object = None) -> Tensor:
        """(N, 3, H, W) to (N, *, H, W): logits, then depth."""
        features = self.neck(self.backbone(x))
        heads = map(self.get_submodule, self.heads)
        maps = [head.to_size(head(features), x.shape[2:]) for head in heads]
        return torch.cat(maps, 1) if len(maps) > 1 else maps[0]
