"""Bilinear sampling at offset positions, with border padding.

Positions are (x, y) in input pixels: pixel centres lie at whole numbers, from 0 to size - 1.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial, reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.compiler import is_compiling  # true in an export too

_FARTHEST = 2.0**15  # pixels: beyond any map, and within the range of every number type


def full_precision(x: Tensor) -> AbstractContextManager:
    """Turn autocast off on the device of `x`."""
    if x.device.type not in ('cpu', 'cuda'):
        return nullcontext()
    return torch.autocast(x.device.type, enabled=False)


def at_least_float32(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def is_eager_cpu(x: Tensor) -> bool:
    """Whether hand-scheduled CPU code applies."""
    return x.device.type == 'cpu' and not is_compiling()


def resize(x: Tensor, size: Sequence[int], align_corners: bool = False) -> Tensor:
    """Bilinear resizing of (N, C, h, w) to (N, C, *size), in the dtype of `x`."""
    if is_eager_cpu(x) and tuple(x.shape[2:]) == tuple(size):
        return x
    # CUDA's backward pass adds atomically, which in half precision loses most small terms.
    exact = at_least_float32(x) if x.is_cuda else x
    with full_precision(x):
        resized = F.interpolate(exact, tuple(size), mode='bilinear', align_corners=align_corners)
    return resized.to(x.dtype)


def resample(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """Sample `x` on the grid of plain bilinear resizing, moved by `offsets`.

    Args:
        x: (N, C, h, w).
        offsets: (N, 2G, H, W) in input pixels: x for each of G channel groups, then y.
            No value reads outside `x`. NaN gives NaN in a graph, and elsewhere moves nothing.

    Returns:
        (N, C, H, W) in the dtype of `x`.
    """
    offsets = at_least_float32(offsets)  # half precision cannot tell neighbouring pixels apart
    with full_precision(x):
        if is_compiling():
            return resample_by_index(x, offsets, align_corners)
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
    """`resample` through `grid_sample`: for accelerators."""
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


def resample_by_index(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """`resample` for graphs. It counts whole pixels in integers, so floats may be lowered."""
    batch, channels, h, w = x.shape
    groups = offsets.shape[1] // 2
    # NaN is not masked: once OpenVINO fuses that test, it masks every offset.
    left, right = _first_and_weight(offsets[:, :groups], 3, w, align_corners)
    top, below = _first_and_weight(offsets[:, groups:], 2, h, align_corners)
    count = partial(torch.arange, dtype=torch.int32, device=x.device)
    starts = count(batch).view(-1, 1, 1, 1) * (h * w * groups) + count(groups).view(-1, 1, 1)
    first, right, below = (
        part.permute(0, 2, 3, 1).flatten()
        for part in (top * (w * groups) + left * groups + starts, right, below)
    )
    table = x.permute(0, 2, 3, 1).reshape(-1, channels // groups)
    across, down = groups * torch.sym_min(w - 1, 1), w * groups * torch.sym_min(h - 1, 1)
    corners = first, first + across, first + down, first + (down + across)
    weights = _corner_weights(right, below)
    if channels == groups:  # runtimes vectorise along the last axis, so it must not be 1
        table = table.flatten()
    else:
        weights = tuple(weight[:, None] for weight in weights)
    terms = (table[rows.long()] * weight for rows, weight in zip(corners, weights, strict=True))
    blended = reduce(torch.add, terms).view(batch, *offsets.shape[2:], channels)
    return blended.permute(0, 3, 1, 2).to(x.dtype)


def _first_and_weight(
    moves: Tensor, axis: int, old: int, align_corners: bool
) -> tuple[Tensor, Tensor]:
    """Along one axis of (N, G, H, W) moves: the first of two pixels, and the second's weight."""
    new = moves.shape[axis]
    index = torch.arange(new, dtype=torch.int32, device=moves.device).view(-1, *[1] * (3 - axis))
    if align_corners:
        numerator, denominator = index * (old - 1), index[-1].clamp(min=1)
    else:
        numerator, denominator = (2 * index + 1) * old - new, 2 * index[-1] + 2
    whole = torch.div(numerator, denominator, rounding_mode='trunc')
    moved = moves + (numerator - whole * denominator).to(moves.dtype) / denominator
    steps = moved.clamp(-_FARTHEST, _FARTHEST).floor().int()
    first = (whole + steps).clamp(0, torch.sym_max(old - 2, 0))
    return first, (moved + (whole - first).to(moves.dtype)).clamp(0, 1)


def resample_by_gather(x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
    """`resample` as weighted sums of whole channel groups, which suits channels-last on a CPU."""
    return _Gather.apply(x.permute(0, 2, 3, 1), offsets, align_corners).permute(0, 3, 1, 2)


def _positions(offsets: Tensor, h: int, w: int, align_corners: bool) -> tuple[Tensor, Tensor]:
    """(N, H, W, G) columns and rows, free of NaN but not yet kept inside the input."""
    groups, (height, width) = offsets.shape[1] // 2, offsets.shape[2:]
    by_axis = offsets.unflatten(1, (2, groups)).permute(1, 0, 3, 4, 2)
    columns, rows = by_axis.clone(memory_format=torch.contiguous_format).nan_to_num_()
    # Repeating over the groups lets the sum run along whole rows instead of G values at a time.
    columns += _plain_positions(w, width, align_corners, offsets)[:, None].repeat(1, groups)
    rows += _plain_positions(h, height, align_corners, offsets)[:, None, None]
    return columns, rows


def share_outside(offsets: Tensor, size: Sequence[int]) -> float:
    """The share of coordinates that `offsets` move off an input of `size`, out of any gradient."""
    columns, rows = _positions(offsets, size[0], size[1], align_corners=False)
    outside = [
        (at < -0.5) | (at > side - 0.5) for at, side in ((rows, size[0]), (columns, size[1]))
    ]
    return float(torch.stack(outside).float().mean())


def _weighted_sums(table: Tensor, picks: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Row i is the sum of `table[picks[j]] * weights[j]` for j in starts[i]:starts[i + 1]."""
    return F.embedding_bag(
        picks, table, starts, mode='sum', per_sample_weights=weights, include_last_offset=True
    )


def _blend_corners(table: Tensor, corners: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """(K, c) from (R, c) rows, (4K,) row numbers and four (K,) weights."""
    starts = torch.arange(0, len(corners) + 1, 4, dtype=corners.dtype)
    packed = torch.stack([weight.to(table.dtype) for weight in weights], dim=1)
    return _weighted_sums(table, corners, starts, packed.flatten())


def _corner_weights(right: Tensor, below: Tensor) -> tuple[Tensor, ...]:
    both = right * below
    only_right = right - both
    return (1 - below).sub_(only_right), only_right, below - both, both


class _Gather(torch.autograd.Function):
    """(N, h, w, C) and (N, 2G, H, W) offsets give (N, H, W, C).

    The input is a table with one row per pixel and group. The backward pass is written out
    because that of `embedding_bag` is ten times as slow.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, offsets: Tensor, align_corners: bool) -> Tensor:
        batch, h, w, channels = x.shape
        columns, rows = _positions(offsets, h, w, align_corners)
        _, height, width, groups = columns.shape
        table = x.detach().reshape(-1, channels // groups).contiguous()
        right, below = columns.clamp(0, w - 1), rows.clamp(0, h - 1)
        left, top = right.floor().clamp_(max=max(w - 2, 0)), below.floor().clamp_(max=max(h - 2, 0))
        right, below = right.sub_(left).flatten(), below.sub_(top).flatten()
        first = left.int().add_(top.int(), alpha=w).mul_(groups)
        first += torch.arange(groups, dtype=torch.int32).repeat(width, 1)
        first += torch.arange(batch, dtype=torch.int32).view(-1, 1, 1, 1) * (h * w * groups)
        first = first.flatten()
        across, down = groups * (w > 1), w * groups * (h > 1)
        ctx.steps, ctx.input_shape = (0, across, down, down + across), x.shape
        corners = torch.stack([first + step for step in ctx.steps], dim=1).flatten()
        ctx.save_for_backward(table, first, corners, right, below, columns, rows)
        blended = _blend_corners(table, corners, _corner_weights(right, below))
        return blended.view(batch, height, width, channels)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        table, first, corners, right, below, columns, rows = ctx.saved_tensors
        _, h, w, channels = ctx.input_shape
        grad = grad.reshape(-1, table.shape[1]).contiguous()

        # Sorted by their first corner, the outputs that read one row lie side by side.
        order = first.sort(stable=True).indices
        starts = F.pad(torch.bincount(first, minlength=len(table)).cumsum(0), (1, 0))
        weights = _corner_weights(right.index_select(0, order), below.index_select(0, order))
        grad_table = torch.zeros_like(table)
        for step, weight in zip(ctx.steps, weights, strict=True):
            sums = _weighted_sums(grad, order, starts, weight.to(grad.dtype))
            grad_table[step:] += sums[: len(table) - step]

        right, below = right.to(grad.dtype), below.to(grad.dtype)
        slopes = (below - 1, 1 - below, -below, below), (right - 1, -right, 1 - right, right)
        # A matrix product sums each group's few channels faster than `sum` does.
        by_group = torch.eye(rows.shape[3]).repeat_interleave(table.shape[1], 0).to(grad.dtype)
        grad_offsets = []
        for slope, positions, side in zip(slopes, (columns, rows), (w, h), strict=True):
            free = _blend_corners(table, corners, slope).mul_(grad).view(-1, channels) @ by_group
            free = free.view_as(positions).to(positions.dtype)
            grad_offsets.append(torch.ops.aten.hardtanh_backward(free, positions, 0, side - 1))
        return (
            grad_table.view(ctx.input_shape),
            torch.cat(grad_offsets, 3).permute(0, 3, 1, 2),
            None,
        )
