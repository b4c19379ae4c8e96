"""The layers of the one decode head, for depth and for segmentation."""

import inspect
import operator
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.compiler import is_compiling

from mmbanks.errors import InputError, check_choice
from mmbanks.kinds import CLASSES, DEPTH_KINDS
from mmbanks.networks.precision import HasPrecision
from mmbanks.networks.tasks import ClassTask, DepthTask
from mmbanks.nn import BankDecoder, PhotoSampler
from mmbanks.nn.resampling import at_least_float32, full_precision, resample, resize

_DECODER_OPTIONS = inspect.signature(BankDecoder).parameters


class BankHead(HasPrecision, nn.Module):
    """`mmbanks.nn.BankDecoder` with a task's last layers.

    A subclass adds a base that takes the host's head options and makes `conv_seg` and `cls_seg`.

    Args:
        in_channels, channels: As for the decoder.
        output: 'classes' (give `num_classes` too), 'metres' or 'relative_inverse_depth'.
        activation: For depth, 'exp' or 'relu' after the last layer.
        stride: For depth, image pixels per pixel of the finest map: 3.5 for patches of 14.
        photo_stage: End with a sampling that the photo guides, at the photo's size.
        **options: The decoder's, and those of any decode head, such as `loss_decode`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 64,
        *,
        output: str = CLASSES,
        activation: str = 'exp',
        stride: float = 4,
        photo_stage: bool = False,
        light: bool = False,
        align_corners: bool = False,
        **options: Any,
    ) -> None:
        check_choice('output', output, (CLASSES, *DEPTH_KINDS))
        switches = {key: options.pop(key) for key in _DECODER_OPTIONS if key in options}
        decoder = BankDecoder(
            in_channels, channels, light=light, align_corners=align_corners, **switches
        )
        task = (
            ClassTask(channels)
            if output == CLASSES
            else DepthTask(channels, activation, stride, light, align_corners)
        )
        super().__init__(
            in_channels,
            in_index=tuple(range(len(in_channels))),
            input_transform='multiple_select',
            align_corners=align_corners,
            **{**task.head_options, **options},
        )
        self.output = output
        # Stored optimiser states number the parameters in this order.
        self.task = task
        self.decoder = decoder
        self.photo_sampler = PhotoSampler(self.channels) if photo_stage else None

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        """Float32 (N, 1, H, W) depth or (N, classes, H, W) logits.

        Without the photo stage, logits and light depth have twice the finest map's size.
        """
        with self.autocast(inputs[0]):
            features = self.task(self.decoder(inputs))
            with full_precision(features):  # eight bits of mantissa would show as bands
                values = self._last_layer(at_least_float32(features))
            if self.photo_sampler is not None:
                if (detail := getattr(inputs, 'detail', None)) is None:
                    raise InputError('photo_stage=True on the head needs it on the neck too.')
                values = self.photo_sampler(values, features, detail)
        return self.task.activate(values)

    # A runtime that lowers precision, as OpenVINO does, spares only what follows its last
    # convolution or resizing. So a graph makes depth with neither of the two.

    def _last_layer(self, features: Tensor) -> Tensor:
        if self.output == CLASSES or self.training or not is_compiling():
            return self.cls_seg(features)
        weights, bias = self.conv_seg.weight, self.conv_seg.bias
        return (features * weights).sum(1, keepdim=True) + bias

    def to_size(self, values: Tensor, size: Sequence[int]) -> Tensor:
        """What `forward` gave, resized to (N, *, *size)."""
        if self.output == CLASSES or not is_compiling():
            return resize(values, size, self.align_corners)
        from torch.fx.experimental.symbolic_shapes import statically_known_true

        # A plain comparison would fix in the graph what holds only for the example's size.
        if all(map(statically_known_true, map(operator.eq, values.shape[2:], size, strict=True))):
            return values
        return resample(values, values.new_zeros(values.shape[0], 2, *size), self.align_corners)
