"""A transformer block with layer scale. Stored models fix the names and order of its weights."""

import torch
from torch import Tensor, nn

from mmbanks.networks.attention import attention

NORM_EPS = 1e-6


class Residual(nn.Module):
    """Adds a branch to the tokens with a learned scale. Training drops it for some images."""

    def __init__(self, width: int, drop_rate: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.drop_rate = drop_rate

    def forward(self, tokens: Tensor, branch: Tensor) -> Tensor:
        scale = self.weight
        if self.training and self.drop_rate:
            kept = 1 - self.drop_rate
            scale = scale * scale.new_empty(len(tokens), 1, 1).bernoulli_(kept) / kept
        return torch.addcmul(tokens, branch, scale)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, drop_rate: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.gamma1 = Residual(width, drop_rate)

    def forward(self, tokens: Tensor, normalised: Tensor) -> Tensor:
        qkv = self.qkv(normalised).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.gamma1(tokens, self.proj(attention(*qkv.unbind()).transpose(1, 2).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int, drop_rate: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Sequential(nn.Linear(width, hidden), nn.GELU()), nn.Linear(hidden, width)
        )
        self.gamma2 = Residual(width, drop_rate)

    def forward(self, tokens: Tensor, normalised: Tensor) -> Tensor:
        return self.gamma2(tokens, self.layers(normalised))


class VitBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, drop_rate: float) -> None:
        super().__init__()
        self.ln1 = nn.LayerNorm(width, NORM_EPS)
        self.attn = SelfAttention(width, heads, drop_rate)
        self.ln2 = nn.LayerNorm(width, NORM_EPS)
        self.ffn = FeedForward(width, hidden, drop_rate)

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, tokens, width) to the same."""
        tokens = self.attn(tokens, self.ln1(tokens))
        return self.ffn(tokens, self.ln2(tokens))
