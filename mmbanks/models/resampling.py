"""Bilinear sampling at offset positions, with border padding.

Positions are (x, y) in input pixels: pixel centres lie at whole numbers, from 0 to size - 1.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from mmbanks.models.precision import at_least_float32, full_precision

# The original OpenMMLab releases come with torch 2.1, which lacks the public name.
_is_compiling = getattr(torch.compiler, 'is_compiling', None) or torch._utils.is_compiling


def is_eager_cpu(x: Tensor) -> bool:
    """Whether hand-scheduled CPU code applies. Compilers and exporters get the standard ops."""
    return x.device.type == 'cpu' and not (torch.jit.is_tracing() or _is_compiling())


def resize(x: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    """Bilinear resizing of (N, C, h, w) to (N, C, *size), in the dtype of `x`."""
    if is_eager_cpu(x) and tuple(x.shape[2:]) == tuple(size):
        return x
    with full_precision(x):
        return F.interpolate(x, tuple(size), mode='bilinear', align_corners=align_corners)


def resample(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """Sample `x` on the grid of plain bilinear resizing, moved by `offsets`.

    Args:
        x: (N, C, h, w).
        offsets: (N, 2G, H, W) in input pixels: x for each of G channel groups, then y.
            NaN counts as zero.

    Returns:
        (N, C, H, W) in the dtype of `x`.
    """
    offsets = at_least_float32(offsets)  # half precision cannot tell neighbouring pixels apart
    with full_precision(x):
        if is_eager_cpu(x) and x.numel() and 4 * max(x.numel(), offsets.numel()) < 2**31:
            return resample_by_gather(x, offsets, align_corners)
        return resample_by_grid(x, offsets, align_corners)


def _plain_positions(old: int, new: int, align_corners: bool, like: Tensor) -> Tensor:
    """(new,) positions that bilinear resizing reads along one axis."""
    index = torch.arange(new, device=like.device, dtype=like.dtype)
    if align_corners:
        return index * (old - 1) / index[-1].clamp(min=1)
    return (index + 0.5) * old / new - 0.5


def resample_by_grid(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """`resample` through `grid_sample`: for accelerators, compilers and export."""
    batch, channels, h, w = x.shape
    groups, (height, width) = offsets.shape[1] // 2, offsets.shape[2:]
    offsets = offsets.masked_fill(offsets.isnan(), 0)  # a NaN would crash grid_sample's backward
    columns = offsets[:, :groups] + _plain_positions(w, width, align_corners, offsets)
    rows = offsets[:, groups:] + _plain_positions(h, height, align_corners, offsets)[:, None]
    grid = torch.stack([(2 * columns + 1) / w - 1, (2 * rows + 1) / h - 1], dim=-1)
    sampled = F.grid_sample(
        x.to(grid.dtype).reshape(batch * groups, channels // groups, h, w),
        grid.clamp(-1, 1).flatten(0, 1),
        padding_mode='border',
        align_corners=False,
    )
    return sampled.reshape(batch, channels, height, width).to(x.dtype)


def resample_by_gather(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """`resample` as weighted sums of whole channel groups, which suits channels-last on a CPU."""
    h, w = x.shape[2:]
    groups, (height, width) = offsets.shape[1] // 2, offsets.shape[2:]
    dx, dy = offsets.nan_to_num().unflatten(1, (2, groups)).permute(1, 0, 3, 4, 2).contiguous()
    # Repeating over the groups lets the sum run along whole rows instead of G values at a time.
    columns = dx + _plain_positions(w, width, align_corners, dx)[:, None].repeat(1, groups)
    rows = dy + _plain_positions(h, height, align_corners, dy)[:, None, None]
    sampled = _Gather.apply(x.permute(0, 2, 3, 1), columns.clamp(0, w - 1), rows.clamp(0, h - 1))
    return sampled.permute(0, 3, 1, 2)


def _weighted_sums(table: Tensor, picks: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Row i is the sum of `table[picks[j]] * weights[j]` for j in starts[i]:starts[i + 1]."""
    return F.embedding_bag(
        picks, table, starts, mode='sum', per_sample_weights=weights, include_last_offset=True
    )


def _blend_corners(table: Tensor, corners: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """(K, c) from (R, c) rows, (K, 4) row numbers and four (K,) weights."""
    starts = torch.arange(0, corners.numel() + 1, 4, dtype=corners.dtype)
    packed = torch.stack([weight.to(table.dtype) for weight in weights], dim=1)
    return _weighted_sums(table, corners.flatten(), starts, packed.flatten())


def _corner_weights(right: Tensor, below: Tensor) -> tuple[Tensor, ...]:
    left, above = 1 - right, 1 - below
    return left * above, right * above, left * below, right * below


class _Gather(torch.autograd.Function):
    """(N, h, w, C) read at (N, H, W, G) in-range positions gives (N, H, W, C).

    The input is a table with one row per pixel and group. The backward pass is written out
    because that of `embedding_bag` is ten times as slow.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, columns: Tensor, rows: Tensor) -> Tensor:
        batch, h, w, channels = x.shape
        _, height, width, groups = columns.shape
        table = x.detach().reshape(-1, channels // groups).contiguous()
        left = columns.floor().clamp_(max=max(w - 2, 0))
        top = rows.floor().clamp_(max=max(h - 2, 0))
        first = top.int().mul_(w).add_(left.int()).mul_(groups)
        first += torch.arange(groups, dtype=torch.int32).repeat(width, 1)
        first += torch.arange(batch, dtype=torch.int32).view(-1, 1, 1, 1) * (h * w * groups)
        across, down = groups * (w > 1), w * groups * (h > 1)
        ctx.steps, ctx.input_shape = (0, across, down, down + across), x.shape
        corners = torch.stack([first.flatten() + step for step in ctx.steps], dim=1)
        right, below = (columns - left).flatten(), (rows - top).flatten()
        ctx.save_for_backward(table, corners, right, below)
        blended = _blend_corners(table, corners, _corner_weights(right, below))
        return blended.view(batch, height, width, channels)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        table, corners, right, below = ctx.saved_tensors
        position_shape = (*grad.shape[:3], -1)
        grad = grad.reshape(-1, table.shape[1]).contiguous()

        # Sorted by their first corner, the outputs that read one row lie side by side.
        first, order = corners[:, 0].contiguous().sort(stable=True)
        starts = F.pad(torch.bincount(first, minlength=len(table)).cumsum(0), (1, 0))
        weights = _corner_weights(right.index_select(0, order), below.index_select(0, order))
        grad_table = torch.zeros_like(table)
        for step, weight in zip(ctx.steps, weights, strict=True):
            sums = _weighted_sums(grad, order, starts, weight.to(grad.dtype))
            grad_table[step:] += sums[: len(table) - step]

        slopes = (below - 1, 1 - below, -below, below), (right - 1, -right, 1 - right, right)
        grad_columns, grad_rows = (
            _blend_corners(table, corners, slope).mul_(grad).sum(1).view(position_shape)
            for slope in slopes
        )
        return grad_table.view(ctx.input_shape), grad_columns, grad_rows
