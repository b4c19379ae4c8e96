"""Makes the pyramid and the banks (eq. 2 of the paper)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.nn.resampling import at_least_float32, resize

LEVELS = 4


class BankedFeatures(NamedTuple):
    """Four maps, finest first, then two (N, C, h, w) banks at the finest map's size, or None."""

    level0: Tensor
    level1: Tensor
    level2: Tensor
    level3: Tensor
    feature_bank: Tensor | None = None
    sampling_bank: Tensor | None = None


def check_maps(maps: Sequence[Tensor], channels: Sequence[int], reader: str) -> None:
    found = [int(x.shape[1]) for x in maps]
    if found != list(channels):
        raise InputError(
            f'{reader} has in_channels={list(channels)} but was given maps with {found} channels. '
            'It takes four levels, finest first: check in_channels and the out_indices before it.'
        )


class BankGenerator(nn.Module):
    """A residual pointwise block over all levels, at the finest level's size."""

    def __init__(
        self, in_channels: Sequence[int], channels: int, hidden: int, align_corners: bool
    ) -> None:
        super().__init__()
        self.align_corners = align_corners
        self.project = nn.ModuleList(
            nn.Conv2d(width, channels, 1, bias=level == 0)
            for level, width in enumerate(in_channels)
        )
        self.expand = nn.Conv2d(channels, hidden, 1)
        self.reduce = nn.Conv2d(hidden, channels, 1)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        # Equals resize-concatenate-project, since a 1x1 convolution commutes with resizing.
        bank, *coarser = (conv(x) for conv, x in zip(self.project, maps, strict=True))
        for x in coarser:
            bank = bank + resize(x, bank.shape[2:], self.align_corners)
        return bank + self.reduce(F.relu(self.expand(F.relu(bank))))


def _reassembly(in_channels: Sequence[int], out_channels: Sequence[int]) -> nn.ModuleList:
    """Layers that take four maps of one size to 4, 2, 1 and 1/2 times that size."""
    first, second, _, fourth = out_channels
    resizers = (
        nn.ConvTranspose2d(first, first, 4, stride=4),
        nn.ConvTranspose2d(second, second, 2, stride=2),
        nn.Identity(),
        nn.Conv2d(fourth, fourth, 3, stride=2, padding=1),
    )
    return nn.ModuleList(
        nn.Sequential(nn.Conv2d(old, new, 1), resizer)
        for old, new, resizer in zip(in_channels, out_channels, resizers, strict=True)
    )


class Banks(nn.Module):
    """Turns four encoder maps into `BankedFeatures`.

    Args:
        in_channels: Channels of the encoder's maps, shallowest first.
        bank_channels: Channels of each bank.
        pyramid_channels: For a plain ViT, whose maps share one size: the channels of the pyramid
            to build from them. A hierarchical encoder leaves this out and its maps pass through.
        hidden_channels: Inner width of each bank's residual block.
        feature_bank, sampling_bank: Which banks to make.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        bank_channels: int = 64,
        pyramid_channels: Sequence[int] | None = None,
        hidden_channels: int = 64,
        feature_bank: bool = True,
        sampling_bank: bool = True,
        align_corners: bool = False,
    ) -> None:
        super().__init__()
        channels = pyramid_channels or in_channels
        if len(in_channels) != LEVELS or len(channels) != LEVELS:
            raise InputError('The neck takes four in_channels and, if any, four pyramid_channels.')
        self.in_channels = tuple(in_channels)
        self.align_corners = align_corners
        self.reassemble = _reassembly(in_channels, pyramid_channels) if pyramid_channels else None
        self.feature_bank, self.sampling_bank = (
            BankGenerator(channels, bank_channels, hidden_channels, align_corners) if on else None
            for on in (feature_bank, sampling_bank)
        )

    def forward(self, inputs: Sequence[Tensor]) -> BankedFeatures:
        check_maps(inputs, self.in_channels, 'The neck')
        maps = [x.contiguous(memory_format=torch.channels_last) for x in inputs]
        if self.reassemble is not None:
            maps = [layer(x) for layer, x in zip(self.reassemble, maps, strict=True)]
        generators = self.feature_bank, self.sampling_bank
        banks = [None if generator is None else generator(maps) for generator in generators]
        # Other heads read the pyramid too, and may run outside the autocast that made it.
        return BankedFeatures(*map(at_least_float32, maps), *banks)
