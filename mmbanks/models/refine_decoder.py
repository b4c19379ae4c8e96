"""The decoder network. It knows nothing of the host or the task."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmbanks.core.errors import check_choice
from mmbanks.models.guided_sampler import GuidedSampler
from mmbanks.models.resampling import resize

GATES = ('sigmoid', 'literal')
LIGHT_UNIT_BLOCKS = 2  # a light decoder has residual units only in its deepest, smallest blocks


class ResidualUnit(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(F.relu(x)).relu_()).add_(x)


class FeatureGate(nn.Module):
    """Reweights features by the feature bank (eq. 4 and 5). Either gate starts near 1."""

    def __init__(self, channels: int, bank_channels: int, gate: str, align_corners: bool) -> None:
        super().__init__()
        check_choice('gate', gate, GATES)
        self.gate = gate
        self.align_corners = align_corners
        self.conv = nn.Conv2d(bank_channels + channels, channels, 1)
        nn.init.normal_(self.conv.weight, std=0.001)
        nn.init.constant_(self.conv.bias, 0 if gate == 'sigmoid' else 1)

    def forward(self, x: Tensor, bank: Tensor) -> Tensor:
        weight = self.conv(torch.cat([resize(bank, x.shape[2:], self.align_corners), x], dim=1))
        return x * (2 * weight.sigmoid() if self.gate == 'sigmoid' else weight)


class BankUpsampler(nn.Module):
    """Upsamples features as the sampling bank guides (eq. 7)."""

    def __init__(
        self, channels: int, bank_channels: int, groups: int, guided_down: bool, align_corners: bool
    ) -> None:
        super().__init__()
        self.up = GuidedSampler(bank_channels, groups, align_corners)
        self.down = GuidedSampler(channels, 1, align_corners) if guided_down else None

    def forward(self, x: Tensor, bank: Tensor, size: Sequence[int], last: bool) -> Tensor:
        # Only a 1x1 convolution reads the downsampled bank. With one group the two commute, so
        # convolve first and sample 2G channels in place of the whole bank.
        offsets = self.up.offsets(bank)
        if self.down is not None:
            offsets = self.down(offsets, x, bank.shape[2:] if last else size)
        return self.up.sample(x, offsets, size)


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


class RefineDecoder(nn.Module):
    """Depth Anything's RefineNet decoder with optional banks. `BankRefineHead` has the options."""

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int,
        *,
        bank_channels: int,
        feature_bank: bool,
        guided_up: bool,
        guided_down: bool,
        gate: str,
        groups: int,
        output_conv: bool,
        light: bool,
        align_corners: bool,
    ) -> None:
        super().__init__()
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
                upsampler=BankUpsampler(channels, bank_channels, groups, guided_down, align_corners)
                if guided_up
                else None,
                output_conv=output_conv,
                align_corners=align_corners,
            )
            for index in range(len(in_channels))
        )

    def forward(self, maps: Sequence[Tensor], banks: Sequence[Tensor | None]) -> Tensor:
        """Maps, finest (h, w) first, and (feature bank, sampling bank) give (N, C, 2h, 2w)."""
        skips = [conv(x) for conv, x in zip(self.adapt, maps, strict=True)][::-1]
        next_sizes = [*(skip.shape[2:] for skip in skips[1:]), None]
        x = None
        for block, skip, next_size in zip(self.blocks, skips, next_sizes, strict=True):
            x = block(skip, x, banks, next_size)
        assert x is not None
        return x

    def neutralise_banks(self) -> None:
        """Make every gate exactly 1 and every offset 0, so that the banks change nothing yet."""
        for module in self.modules():
            if isinstance(module, FeatureGate):
                nn.init.zeros_(module.conv.weight)
            elif isinstance(module, GuidedSampler):
                nn.init.zeros_(module.offset.weight)
