"""All that differs between depth and segmentation: the output layers."""

import torch
from torch import Tensor, nn

from mmbanks.errors import check_choice
from mmbanks.nn.resampling import resize

ACTIVATIONS = {'exp': torch.exp, 'relu': torch.relu}


class ClassTask(nn.Identity):
    """Logits straight from the decoder's features."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.head_options = dict(channels=channels)

    def activate(self, logits: Tensor) -> Tensor:
        return logits


class DepthTask(nn.Module):
    """Depth Anything's output layers."""

    HIDDEN = 32

    def __init__(
        self,
        channels: int,
        activation: str,
        stride: float,
        light: bool,
        align_corners: bool,
    ) -> None:
        super().__init__()
        check_choice('activation', activation, ACTIVATIONS)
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
