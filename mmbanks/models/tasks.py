"""All that differs between depth and segmentation: output layers, label and loss."""

from collections.abc import Sequence

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmbanks.errors import InputError, check_choice
from mmbanks.kinds import METRES
from mmbanks.models.losses import DetailLoss
from mmbanks.nn.resampling import resize

ACTIVATIONS = {'exp': torch.exp, 'relu': torch.relu}


class ClassTask(nn.Identity):
    """Logits straight from the decoder's features, with the host's labels and losses."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.head_options = dict(channels=channels)

    def activate(self, logits: Tensor) -> Tensor:
        return logits

    def loss(
        self, head: BaseDecodeHead, logits: Tensor, samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        return BaseDecodeHead.loss_by_feat(head, logits, samples)


class DepthTask(nn.Module):
    """Depth Anything's output layers, and losses on labels whose invalid pixels are NaN."""

    HIDDEN = 32

    def __init__(
        self,
        channels: int,
        kind: str,
        activation: str,
        stride: float,
        light: bool,
        align_corners: bool,
    ) -> None:
        super().__init__()
        check_choice('activation', activation, ACTIVATIONS)
        self.kind = kind
        self.activation = activation
        self.zoom = (stride / 2).as_integer_ratio()  # whole numbers keep exported sizes exact
        self.align_corners = align_corners
        self.light = light
        if light:
            self.conv1 = nn.Conv2d(channels, self.HIDDEN, 1)
        else:
            self.conv1 = nn.Conv2d(channels, channels // 2, 3, padding=1)
            self.conv2 = nn.Conv2d(channels // 2, self.HIDDEN, 3, padding=1)
        self.head_options = dict(
            channels=self.HIDDEN,
            num_classes=1,
            threshold=0.0,
            dropout_ratio=0.0,
            loss_decode=dict(type='MaskedL1Loss'),
        )

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, h, w) to (N, HIDDEN, H, W) at the image's size, or at (h, w) if light."""
        if self.light:
            return self.conv1(features).relu_()
        size = [side * self.zoom[0] // self.zoom[1] for side in features.shape[2:]]
        return self.conv2(resize(self.conv1(features), size, self.align_corners)).relu_()

    def activate(self, logits: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](logits)

    def loss(
        self, head: BaseDecodeHead, depth: Tensor, samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        kinds = [sample.get('depth_kind') for sample in samples]
        if None in kinds:
            raise InputError('A depth head needs LoadDepth and PackInputs in the pipeline.')
        target = torch.stack([sample.gt_depth_map.data for sample in samples])
        depth = resize(depth, target.shape[2:], self.align_corners)
        terms = head.loss_decode
        losses: dict[str, Tensor] = {}
        for term in terms if isinstance(terms, nn.ModuleList) else [terms]:
            if isinstance(term, DetailLoss):
                value = term(depth, target, self.kind, kinds)
            else:
                for sample in samples:
                    self._check_label(sample)
                value = term(depth, target)
            losses[term.loss_name] = value + losses.get(term.loss_name, 0)
        return losses

    def _check_label(self, sample: SegDataSample) -> None:
        if (found := sample.depth_kind) != self.kind:
            fix = (
                "set output='relative_inverse_depth' on the head"
                if self.kind == METRES
                else 'add ToRelativeInverseDepth to the pipeline'
            )
            raise InputError(
                f'The head predicts {self.kind}, but {sample.get("img_path")} is labelled in '
                f'{found}: {fix}, or use DetailLoss.'
            )
