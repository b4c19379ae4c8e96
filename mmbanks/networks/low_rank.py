"""Trains a low-rank change to frozen weights, which is small to store and free to run."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmbanks.networks.unfilled import Unfilled


class LowRankLinear(nn.Module):
    """A linear layer whose weight is `weight + low_rank_up @ low_rank_down`. Starts unchanged."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight.requires_grad_(False), linear.bias
        outputs, inputs = self.weight.shape
        self.low_rank_down = nn.Parameter(
            nn.init.normal_(torch.empty(rank, inputs), std=inputs**-0.5)
        )
        self.low_rank_up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        # Kept apart, the change needs no gradient of the whole weight, and bfloat16 keeps it whole.
        rows = x.flatten(0, -2)
        plain, narrow = F.linear(rows, self.weight, self.bias), F.linear(rows, self.low_rank_down)
        return torch.addmm(plain, narrow, self.low_rank_up.T).unflatten(0, x.shape[:-1])

    def merged(self) -> nn.Linear:
        with Unfilled():
            linear = nn.Linear(*self.weight.shape[::-1], device='meta')
        linear.weight = nn.Parameter(self.weight + self.low_rank_up @ self.low_rank_down)
        linear.bias = self.bias
        return linear


def add_low_rank(module: nn.Module, rank: int) -> None:
    """Make every linear layer below `module` learn a change of this rank, not its weight."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            _replace(module, name, LowRankLinear(layer, rank))


@torch.no_grad()
def merge_low_rank(module: nn.Module) -> None:
    """For inference only: add each change to its weight."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, LowRankLinear):
            _replace(module, name, layer.merged())


def changes_in(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: value for key, value in state.items() if '.low_rank_' in key}


def _replace(module: nn.Module, name: str, layer: nn.Module) -> None:
    parent, _, last = name.rpartition('.')
    setattr(module.get_submodule(parent), last, layer)
