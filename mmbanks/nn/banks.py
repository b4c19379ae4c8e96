"""Makes the pyramid and the banks (eq. 2 of the paper)."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.nn.photo_stage import PhotoStem
from mmbanks.nn.resampling import at_least_float32, resize

LEVELS = 4


class BankedFeatures(Sequence[Tensor]):
    """Four maps, finest first. As a sequence it is only those, so any other head can read it.

    Attributes:
        feature_bank, sampling_bank: (N, C, h, w) at the finest map's size, or None.
        detail: With the photo stage, (N, C, H / 2, W / 2) features of the (H, W) photo.
    """

    def __init__(
        self,
        maps: Sequence[Tensor],
        feature_bank: Tensor | None = None,
        sampling_bank: Tensor | None = None,
        detail: Tensor | None = None,
    ) -> None:
        self.maps = maps
        self.feature_bank, self.sampling_bank, self.detail = feature_bank, sampling_bank, detail

    def __getitem__(self, index: Any) -> Any:
        return self.maps[index]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.maps)

    def __len__(self) -> int:
        return len(self.maps)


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
        photo_stage: Add features of the photo to the finest map, before the banks are made.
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
        photo_stage: bool = False,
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
        self.photo_stem = PhotoStem(channels[0]) if photo_stage else None

    def forward(self, inputs: Sequence[Tensor], photo: Tensor | None = None) -> BankedFeatures:
        """Four (N, C, *, *) maps and, for the photo stage, the encoder's (N, 3, H, W) input."""
        check_maps(inputs, self.in_channels, 'The neck')
        maps = [x.contiguous(memory_format=torch.channels_last) for x in inputs]
        if self.reassemble is not None:
            maps = [layer(x) for layer, x in zip(self.reassemble, maps, strict=True)]
        detail = None
        if self.photo_stem is not None:
            if photo is None:
                raise InputError('photo_stage=True needs the photo beside the four maps.')
            detail, coarse = self.photo_stem(photo)
            maps[0] = maps[0] + resize(coarse, maps[0].shape[2:])
        feature_bank, sampling_bank = (
            None if generator is None else generator(maps)
            for generator in (self.feature_bank, self.sampling_bank)
        )
        # Other heads read the pyramid too, and may run outside the autocast that made it.
        maps = [at_least_float32(x) for x in maps]
        return BankedFeatures(maps, feature_bank, sampling_bank, detail)
