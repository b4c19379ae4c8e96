"""The one decode head, for depth and for segmentation."""

from collections.abc import Sequence
from typing import Any

from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.structures import SegDataSample
from torch import Tensor

from mmbanks.core.errors import InputError, check_choice
from mmbanks.core.kinds import CLASSES, DEPTH_KINDS
from mmbanks.models.bank_neck import LEVELS, BankedFeatures, check_maps
from mmbanks.models.precision import HasPrecision, at_least_float32, full_precision
from mmbanks.models.refine_decoder import RefineDecoder
from mmbanks.models.tasks import ClassTask, DepthTask


class BankRefineHead(HasPrecision, BaseDecodeHead):
    """Decodes the output of `BankNeck`.

    Args:
        in_channels: Channels of the four pyramid maps, finest first.
        channels: Width of the decoder.
        output: 'classes' (give `num_classes` too), 'metres' or 'relative_inverse_depth'.
        feature_bank, guided_up, guided_down: The switches of the paper's Table IV.
        bank_channels: Channels of the neck's banks; by default `channels`.
        gate: 'sigmoid' (2 x sigmoid) or 'literal' (the paper's unbounded product).
        groups: Channel groups of guided upsampling.
        output_conv: Whether blocks have a 1x1 output convolution; by default only without banks.
        light: Leave out the 3x3 convolutions on large maps: all but the residual units of the two
            deepest blocks.
        activation: For depth, 'exp' or 'relu' after the last layer.
        stride: For depth, image pixels per pixel of the finest map: 3.5 for patches of 14.
        **kwargs: As for any decode head: `num_classes`, `loss_decode`, `ignore_index`, ...
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 64,
        *,
        output: str = CLASSES,
        feature_bank: bool = True,
        guided_up: bool = True,
        guided_down: bool = True,
        bank_channels: int | None = None,
        gate: str = 'sigmoid',
        groups: int = 4,
        output_conv: bool | None = None,
        light: bool = False,
        activation: str = 'exp',
        stride: float = 4,
        align_corners: bool = False,
        **kwargs: Any,
    ) -> None:
        check_choice('output', output, (CLASSES, *DEPTH_KINDS))
        if len(in_channels) != LEVELS:
            raise InputError(f'BankRefineHead takes four in_channels, not {in_channels}.')
        if guided_down and not guided_up:
            raise InputError('guided_down=True needs guided_up=True: it only prepares its guide.')
        task = (
            ClassTask(channels)
            if output == CLASSES
            else DepthTask(channels, output, activation, stride, light, align_corners)
        )
        super().__init__(
            in_channels,
            in_index=tuple(range(LEVELS)),
            input_transform='multiple_select',
            align_corners=align_corners,
            **{**task.head_options, **kwargs},
        )
        self.task = task
        self.output = output
        self.bank_channels = bank_channels or channels
        self.switches = dict(feature_bank=feature_bank, guided_up=guided_up)
        self.decoder = RefineDecoder(
            in_channels,
            channels,
            bank_channels=self.bank_channels,
            feature_bank=feature_bank,
            guided_up=guided_up,
            guided_down=guided_down,
            gate=gate,
            groups=groups,
            output_conv=not (feature_bank or guided_up) if output_conv is None else output_conv,
            light=light,
            align_corners=align_corners,
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        """Float32 (N, 1, H, W) depth; or logits, or light depth, at twice the finest map's size."""
        maps, banks = inputs[:LEVELS], tuple(inputs[LEVELS:]) or (None, None)
        check_maps(maps, self.in_channels, 'BankRefineHead')
        self._check_banks(banks)
        with self.autocast(maps[0]):
            features = self.task(self.decoder(maps, banks))
        with full_precision(features):  # eight bits of mantissa would show as bands
            return self.task.activate(self.cls_seg(at_least_float32(features)))

    def loss_by_feat(
        self, seg_logits: Tensor, batch_data_samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        return self.task.loss(self, seg_logits, batch_data_samples)

    def _check_banks(self, banks: Sequence[Tensor | None]) -> None:
        names = BankedFeatures._fields[LEVELS:]
        for name, bank, (switch, on) in zip(names, banks, self.switches.items(), strict=True):
            if on != (bank is not None):
                raise InputError(
                    f'BankRefineHead has {switch}={on}, so it needs a BankNeck with {name}={on}.'
                )
            if bank is not None and bank.shape[1] != self.bank_channels:
                raise InputError(
                    f'BankNeck has bank_channels={bank.shape[1]} but BankRefineHead expects '
                    f'{self.bank_channels}. Give both the same bank_channels.'
                )
