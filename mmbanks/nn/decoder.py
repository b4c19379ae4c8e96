"""The decoder network. It knows nothing of the task."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmbanks.errors import InputError, check_choice
from mmbanks.nn.banks import LEVELS, BankedFeatures, check_maps
from mmbanks.nn.resampling import resize
from mmbanks.nn.sampler import GuidedSampler

GATE_LIMITS = {'sigmoid': 1.0, 'bounded': 0.5, 'literal': None}  # how far a factor may be from 1
_BOUNDED_SPAN = 4  # features grow to about 10 in training, and would pin a plain tanh to its ends
LIGHT_UNIT_BLOCKS = 2  # a light decoder has residual units only in its deepest, smallest blocks


class ResidualUnit(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(F.relu(x)).relu_()).add_(x)


class Squash(nn.Module):
    """Turns a gate's convolution into factors within 1 ± `limit`, or leaves it as it is."""

    def __init__(self, gate: str) -> None:
        super().__init__()
        check_choice('gate', gate, GATE_LIMITS)
        self.gate = gate
        self.limit = GATE_LIMITS[gate]

    def forward(self, x: Tensor) -> Tensor:
        if self.limit is None:
            return x
        return (
            2 * x.sigmoid()
            if self.gate == 'sigmoid'
            else 1 + self.limit * (x / _BOUNDED_SPAN).tanh()
        )


class FeatureGate(nn.Module):
    """Reweights features by the feature bank (eq. 4 and 5). Every kind of gate starts near 1."""

    def __init__(self, channels: int, bank_channels: int, gate: str, align_corners: bool) -> None:
        super().__init__()
        self.align_corners = align_corners
        self.conv = nn.Conv2d(bank_channels + channels, channels, 1)
        self.squash = Squash(gate)
        nn.init.normal_(self.conv.weight, std=0.001)
        nn.init.constant_(self.conv.bias, 1 if gate == 'literal' else 0)

    def forward(self, x: Tensor, bank: Tensor) -> Tensor:
        both = torch.cat([resize(bank, x.shape[2:], self.align_corners), x], dim=1)
        return x * self.squash(self.conv(both))


class BankUpsampler(nn.Module):
    """Upsamples features as the sampling bank guides (eq. 7). `options` go to both samplers."""

    def __init__(
        self, channels: int, bank_channels: int, groups: int, guided_down: bool, **options: Any
    ) -> None:
        super().__init__()
        self.up = GuidedSampler(bank_channels, groups, **options)
        self.down = GuidedSampler(channels, 1, **options) if guided_down else None

    def forward(self, x: Tensor, bank: Tensor, size: Sequence[int], last: bool) -> Tensor:
        if (down := self.down) is None:
            return self.up(x, bank, size)
        guide_size = bank.shape[2:] if last else size  # the bank is never enlarged
        return self.up(x, bank, size, resample_guide=lambda guide: down(guide, x, guide_size))


class RefineBlock(nn.Module):
    """Fuses one level with the deeper block's output, then upsamples."""

    def __init__(
        self,
        channels: int,
        deepest: bool,
        units: bool,
        gate: FeatureGate | None,
        upsampler: BankUpsampler | None,
        output_conv: bool,
        align_corners: bool,
    ) -> None:
        super().__init__()
        self.align_corners = align_corners
        self.skip_unit = ResidualUnit(channels) if units and not deepest else nn.Identity()
        self.unit = ResidualUnit(channels) if units else nn.Identity()
        self.gate = gate
        self.output_conv = nn.Conv2d(channels, channels, 1) if output_conv else nn.Identity()
        self.upsampler = upsampler

    def forward(
        self,
        skip: Tensor,
        previous: Tensor | None,
        banks: Sequence[Tensor | None],
        next_size: Sequence[int] | None,
    ) -> Tensor:
        """(N, C, h, w) to (N, C, *next_size); the last block has no next size and doubles."""
        feature_bank, sampling_bank = banks
        x = self.skip_unit(skip)
        x = self.unit(x if previous is None else x + previous)
        if self.gate is not None:
            x = self.gate(x, feature_bank)
        x = self.output_conv(x)  # commutes with bilinear upsampling, and is cheaper before it
        size = next_size or (2 * x.shape[2], 2 * x.shape[3])
        if self.upsampler is None:
            return resize(x, size, self.align_corners)
        return self.upsampler(x, sampling_bank, size, last=next_size is None)


class BankDecoder(nn.Module):
    """Depth Anything's RefineNet decoder, with optional banks.

    Args:
        in_channels: Channels of the four pyramid maps, finest first.
        channels: Width of the decoder.
        feature_bank, guided_up, guided_down: The switches of the paper's Table IV.
        bank_channels: Channels of the banks; by default `channels`.
        gate: 'sigmoid' (0 to 2), 'bounded' (0.5 to 1.5, so it cannot shut) or 'literal' (the
            paper's unbounded product).
        max_offset: The longest move of a sample, in its input's pixels; by default unbounded.
        groups: Channel groups of guided upsampling.
        output_conv: Whether blocks have a 1x1 output convolution; by default only without banks.
        light: Leave out the 3x3 convolutions on large maps: all but the residual units of the two
            deepest blocks.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 64,
        *,
        feature_bank: bool = True,
        guided_up: bool = True,
        guided_down: bool = True,
        bank_channels: int | None = None,
        gate: str = 'sigmoid',
        max_offset: float | None = None,
        groups: int = 4,
        output_conv: bool | None = None,
        light: bool = False,
        align_corners: bool = False,
    ) -> None:
        super().__init__()
        if len(in_channels) != LEVELS:
            raise InputError(f'The decoder takes four in_channels, not {in_channels}.')
        if guided_down and not guided_up:
            raise InputError('guided_down=True needs guided_up=True: it only prepares its guide.')
        if output_conv is None:
            output_conv = not (feature_bank or guided_up)
        self.in_channels = tuple(in_channels)
        self.bank_channels = bank_channels = bank_channels or channels
        self.reads = dict(feature_bank=feature_bank, sampling_bank=guided_up)
        sampling = dict(align_corners=align_corners, max_offset=max_offset)
        side = 1 if light else 3
        self.adapt = nn.ModuleList(
            nn.Conv2d(width, channels, side, padding=side // 2, bias=False) for width in in_channels
        )
        self.blocks = nn.ModuleList(  # deepest first
            RefineBlock(
                channels,
                deepest=index == 0,
                units=not light or index < LIGHT_UNIT_BLOCKS,
                gate=FeatureGate(channels, bank_channels, gate, align_corners)
                if feature_bank
                else None,
                upsampler=BankUpsampler(channels, bank_channels, groups, guided_down, **sampling)
                if guided_up
                else None,
                output_conv=output_conv,
                align_corners=align_corners,
            )
            for index in range(len(in_channels))
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        """`BankedFeatures` with a finest map of (h, w), or four bare maps, give (N, C, 2h, 2w)."""
        maps = inputs if isinstance(inputs, BankedFeatures) else BankedFeatures(inputs)
        banks = maps.feature_bank, maps.sampling_bank
        check_maps(maps, self.in_channels, 'The decoder')
        self._check_banks(banks)
        skips = [conv(x) for conv, x in zip(self.adapt, maps, strict=True)][::-1]
        next_sizes = [*(skip.shape[2:] for skip in skips[1:]), None]
        x = None
        for block, skip, next_size in zip(self.blocks, skips, next_sizes, strict=True):
            x = block(skip, x, banks, next_size)
        assert x is not None
        return x

    def _check_banks(self, banks: Sequence[Tensor | None]) -> None:
        for (name, read), bank in zip(self.reads.items(), banks, strict=True):
            if read != (bank is not None):
                raise InputError(f"The decoder's switches need a neck with {name}={read}.")
            if bank is not None and bank.shape[1] != self.bank_channels:
                raise InputError(
                    f'The neck has bank_channels={bank.shape[1]} but the decoder expects '
                    f'{self.bank_channels}. Give both the same bank_channels.'
                )

    def neutralise_banks(self) -> None:
        """Make every gate exactly 1 and every offset 0, so that the banks change nothing yet."""
        for module in self.modules():
            if isinstance(module, FeatureGate):
                nn.init.zeros_(module.conv.weight)
            elif isinstance(module, GuidedSampler):
                nn.init.zeros_(module.offset.weight)
