"""Resampling steered by a second tensor (eq. 6 of the paper)."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.nn.resampling import at_least_float32, resample, resize

OFFSET_SCALE = 0.25


class Bound(nn.Module):
    """Keeps values within ±`limit`, and leaves small ones as they are. None bounds nothing."""

    def __init__(self, limit: float | None) -> None:
        super().__init__()
        if limit is not None and not limit > 0:
            raise InputError(
                f'max_offset must be a positive number of pixels or None, not {limit}.'
            )
        self.limit = limit

    def forward(self, x: Tensor) -> Tensor:
        return x if self.limit is None else self.limit * (x / self.limit).tanh()


class GuidedSampler(nn.Module):
    """Bilinear resizing by any ratio, with each sample moved by an offset read from a guide.

    Args:
        guide_channels: Channels of the guide.
        groups: Groups of input channels; each moves by its own offset.
        align_corners: Which bilinear resizing a zero offset equals.
        max_offset: The longest move along an axis, in input pixels; by default unbounded.
    """

    def __init__(
        self,
        guide_channels: int,
        groups: int = 4,
        align_corners: bool = False,
        max_offset: float | None = None,
    ) -> None:
        super().__init__()
        self.groups = groups
        self.align_corners = align_corners
        self.offset = nn.Conv2d(guide_channels, 2 * groups, 1)
        self.bound = Bound(max_offset)
        nn.init.normal_(self.offset.weight, std=0.001)
        nn.init.zeros_(self.offset.bias)

    def forward(
        self,
        x: Tensor,
        guide: Tensor,
        size: Sequence[int] | None = None,
        resample_guide: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """(N, C, h, w) to (N, C, *size); by default to the size of the (N, Cg, *, *) guide.

        `resample_guide` must treat all channels alike. It then commutes with the 1x1 convolution,
        and is run on the few offset channels in place of the whole guide.
        """
        if x.shape[1] % self.groups:
            raise InputError(f'groups={self.groups} must divide the {x.shape[1]} input channels.')
        offsets = at_least_float32(self.offset(guide)) * OFFSET_SCALE
        if resample_guide is not None:
            offsets = resample_guide(offsets)
        offsets = resize(offsets, guide.shape[2:] if size is None else size, self.align_corners)
        return resample(x, self.bound(offsets), self.align_corners)
