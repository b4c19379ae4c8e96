"""Resampling steered by a second tensor (eq. 6 of the paper)."""

from collections.abc import Sequence

from torch import Tensor, nn

from mmbanks.core.errors import InputError
from mmbanks.models.precision import at_least_float32
from mmbanks.models.resampling import resample, resize

OFFSET_SCALE = 0.25


class GuidedSampler(nn.Module):
    """Bilinear resizing by any ratio, with each sample moved by an offset read from a guide.

    Args:
        guide_channels: Channels of the guide.
        groups: Groups of input channels; each moves by its own offset.
        align_corners: Which bilinear resizing a zero offset equals.
    """

    def __init__(self, guide_channels: int, groups: int = 4, align_corners: bool = False) -> None:
        super().__init__()
        self.groups = groups
        self.align_corners = align_corners
        self.offset = nn.Conv2d(guide_channels, 2 * groups, 1)
        nn.init.normal_(self.offset.weight, std=0.001)
        nn.init.zeros_(self.offset.bias)

    def forward(self, x: Tensor, guide: Tensor, size: Sequence[int] | None = None) -> Tensor:
        """(N, C, h, w) to (N, C, *size); by default to the size of the (N, Cg, *, *) guide."""
        return self.sample(x, self.offsets(guide), guide.shape[2:] if size is None else size)

    def offsets(self, guide: Tensor) -> Tensor:
        """(N, 2G, *, *) float32 offsets in input pixels: x for each group, then y."""
        return at_least_float32(self.offset(guide)) * OFFSET_SCALE

    def sample(self, x: Tensor, offsets: Tensor, size: Sequence[int]) -> Tensor:
        """(N, C, h, w) to (N, C, *size), with `offsets` of any size."""
        if x.shape[1] % self.groups:
            raise InputError(f'groups={self.groups} must divide the {x.shape[1]} input channels.')
        return resample(x, resize(offsets, size, self.align_corners), self.align_corners)
