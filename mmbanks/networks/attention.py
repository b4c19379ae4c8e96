"""Attention that gains from bfloat16 on a CPU."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from mmbanks.nn.resampling import is_eager_cpu

_BLOCK_SCORES = 2**22  # scores held at once: few enough to stay in cache
_LARGEST_TOTAL = 2.0**100  # leaves the values room below bfloat16's 2**128


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Scaled dot-product attention on (N, heads, tokens, C) tensors."""
    if query.dtype != torch.bfloat16 or not is_eager_cpu(query):
        return F.scaled_dot_product_attention(query, key, value)
    return blockwise_attention(query, key, value)


def blockwise_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Plain matrix products, which use bfloat16 instructions where the fused kernel does not."""
    # Softmax ignores what all keys share. Without it the scores are smaller, so they round less.
    key = key - key.detach().mean(dim=2, keepdim=True)
    query = query * query.shape[-1] ** -0.5
    if query.shape[:3].numel() * key.shape[2] <= _BLOCK_SCORES:
        return _attend(query, key, value)  # small enough to keep for the backward pass
    inputs = (x.flatten(0, 1).contiguous() for x in (query, key, value))
    return _Blockwise.apply(*inputs).view(query.shape)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """The keys must have a mean of zero."""
    if not torch.is_grad_enabled():
        # A row's scores then average zero, so their exponentials cannot all vanish. Skipping the
        # search for each row's largest makes this twice as fast as a softmax.
        weights = (query @ key.mT).exp_()
        totals = weights.sum(-1, keepdim=True)
        if totals.max() < _LARGEST_TOTAL:
            return (weights @ value).div_(totals)
    return (query @ key.mT).softmax(-1) @ value


def _blocks(query: Tensor) -> Iterator[tuple[slice, slice]]:
    """(heads, rows) slices that cover (heads, tokens, C) queries."""
    heads, tokens = query.shape[:2]
    head_step = max(2, _BLOCK_SCORES // tokens**2)
    row_step = max(1, _BLOCK_SCORES // (head_step * tokens))
    for head in range(0, heads, head_step):
        for row in range(0, tokens, row_step):
            yield slice(head, head + head_step), slice(row, row + row_step)


class _Blockwise(torch.autograd.Function):
    """Keeps no scores for the backward pass, so memory stays linear in the tokens."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        ctx.save_for_backward(query, key, value)
        out = torch.empty_like(query)
        for heads, rows in _blocks(query):
            out[heads, rows] = _attend(query[heads, rows], key[heads], value[heads])
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        query, key, value = ctx.saved_tensors
        grad = grad.contiguous()
        grad_query, grad_key, grad_value = (torch.zeros_like(query) for _ in range(3))
        for heads, rows in _blocks(query):
            weights = (query[heads, rows] @ key[heads].mT).softmax(-1)
            grad_scores = torch.ops.aten._softmax_backward_data(
                grad[heads, rows] @ value[heads].mT, weights, -1, weights.dtype
            )
            grad_query[heads, rows] = grad_scores @ key[heads]
            grad_key[heads] += grad_scores.mT @ query[heads, rows]
            grad_value[heads] += weights.mT @ grad[heads, rows]
        return grad_query, grad_key, grad_value
