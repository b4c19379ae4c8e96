"""DINOv2's vision transformer. Those of mmpretrain and timm take seconds to import."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mmbanks.errors import InputError, check_choice
from mmbanks.networks.encoders import read_dinov2
from mmbanks.networks.low_rank import add_low_rank, changes_in
from mmbanks.networks.precision import HasPrecision
from mmbanks.networks.vit_block import NORM_EPS, VitBlock
from mmbanks.weights.state import load_strictly

PATCH = 14
_STORED_SIDE = 518 // PATCH  # of the grid of position embeddings
ARCHS = {
    name: dict(
        embed_dims=width, num_layers=depth, num_heads=width // 64, feedforward_channels=4 * width
    )
    for name, width, depth in (('small', 384, 12), ('base', 768, 12), ('large', 1024, 24))
}


class DINOv2(HasPrecision, nn.Module):
    """Gives normalised (N, C, H / 14, W / 14) maps of four blocks.

    Args:
        arch: 'small', 'base', 'large', or a dict like those of `ARCHS`.
        weights: A hub id, folder or file that `init_weights` loads; None starts at random.
        out_indices: The blocks to tap, counted from 0.
        frozen_stages: Freeze the embeddings and this many blocks; 12 is all of ViT-S or ViT-B.
        with_cp: Recompute each block in the backward pass, to save memory.
        rank: Train the blocks' matrices through a change of this rank, and keep the embeddings.
            Such a model is published without the weights that the hub holds.
        first_changed: With `rank`, the first block that has such a change. Earlier ones are frozen.
    """

    MULTIPLE = PATCH

    def __init__(
        self,
        arch: str | dict[str, int],
        weights: str | None,
        out_indices: Sequence[int] = (2, 5, 8, 11),
        frozen_stages: int = -1,
        drop_path_rate: float = 0.0,
        with_cp: bool = False,
        rank: int | None = None,
        first_changed: int = 0,
    ) -> None:
        if isinstance(arch, str):
            check_choice('arch', arch, ARCHS)
            arch = ARCHS[arch]
        if rank is not None and not (
            isinstance(rank, int) and rank > 0 and first_changed in range(arch['num_layers'])
        ):
            raise InputError(
                'rank must be a positive whole number, and first_changed one of the '
                f'{arch["num_layers"]} blocks, not {rank!r} and {first_changed!r}.'
            )
        if missing := [key for key in ARCHS['small'] if key not in arch]:
            raise InputError(f'arch lacks {", ".join(missing)}.')
        super().__init__()
        width, depth = arch['embed_dims'], arch['num_layers']
        if any(index not in range(-depth, depth) for index in out_indices):
            raise InputError(f'out_indices must be among the {depth} blocks, not {out_indices}.')
        if frozen_stages > depth:
            raise InputError(f'frozen_stages must be at most {depth}, not {frozen_stages}.')
        self.arch, self.weights, self.with_cp = arch, weights, with_cp
        self.out_indices = [index % depth for index in out_indices]
        self.frozen_stages = max(frozen_stages, first_changed) if rank else frozen_stages
        self.cache: Callable[..., list[Tensor]] | None = None  # set while training with one
        self.is_init = False  # the host leaves alone a part that says it has its weights
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + _STORED_SIDE**2, width))
        self.patch_embed = nn.ModuleDict(dict(projection=nn.Conv2d(3, width, PATCH, PATCH)))
        self.layers = nn.ModuleList(
            VitBlock(
                width,
                arch['num_heads'],
                arch['feedforward_channels'],
                drop_path_rate * index / max(depth - 1, 1),
            )
            for index in range(depth)
        )
        self.ln1 = nn.LayerNorm(width, NORM_EPS)
        if rank:
            add_low_rank(self.layers[first_changed:], rank)
        if rank or self.frozen_stages > 0:
            for part in (self.cls_token, self.pos_embed, self.patch_embed, *self._frozen_layers()):
                part.requires_grad_(False)

    def _frozen_layers(self) -> list[nn.Module]:
        blocks = list(self.layers[: max(self.frozen_stages, 0)])
        return [*blocks, self.ln1] if len(blocks) == len(self.layers) else blocks

    def init_weights(self) -> None:
        if self.weights is None:
            nn.init.trunc_normal_(self.pos_embed, std=0.02)
            for layer in (part for block in self.layers for part in block.ffn.modules()):
                if isinstance(layer, nn.Linear):
                    nn.init.xavier_uniform_(layer.weight)
                    nn.init.zeros_(layer.bias)
        else:
            load_strictly(
                self, changes_in(self.state_dict()) | read_dinov2(self.weights), self.weights
            )
        self.is_init = True

    def train(self, mode: bool = True) -> DINOv2:
        super().train(mode)
        for layer in self._frozen_layers():
            layer.eval()
        return self

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        height, width = x.shape[2:]
        if height % PATCH or width % PATCH:
            raise InputError(
                f'DINOv2 takes sides that are multiples of {PATCH}, not {height}x{width}. '
                f'Put ResizeForNetwork(multiple={PATCH}) in the pipeline, or change the crop size.'
            )
        grid = height // PATCH, width // PATCH
        with self.autocast(x):
            tokens, *taps = self._frozen(x) if self.cache is None else self.cache(self._frozen, x)
            taps += self._run(tokens, range(max(self.frozen_stages, 0), len(self.layers)))[1:]
            return tuple(self.ln1(tap).unflatten(1, grid).permute(0, 3, 1, 2) for tap in taps)

    def frozen_settings(self) -> tuple:
        """All but weights and input that decides what the frozen blocks give."""
        return self.arch, self.out_indices, self.frozen_stages, self.precision

    def _frozen(self, x: Tensor) -> list[Tensor]:
        """The embeddings and the frozen blocks, with the results of `_run`."""
        patches = self.patch_embed.projection(x)
        classes = self.cls_token.expand(x.shape[0], -1, -1)
        tokens = torch.cat([classes, patches.flatten(2).transpose(1, 2)], dim=1)
        return self._run(tokens + self._positions(patches.shape[2:]), range(self.frozen_stages))

    def _run(self, tokens: Tensor, blocks: range) -> list[Tensor]:
        """The (N, 1 + h * w, C) tokens after `blocks`, then each tap's (N, h * w, C) patches."""
        taps = []
        for index in blocks:
            if self.with_cp and tokens.requires_grad:
                tokens = checkpoint(self.layers[index], tokens, use_reentrant=False)
            else:
                tokens = self.layers[index](tokens)
            if index in self.out_indices:
                taps.append(tokens[:, 1:])
        return [tokens, *taps]

    def _positions(self, grid: tuple[int, int]) -> Tensor:
        """(1, 1 + h * w, C). Always resizes, so that an export keeps its sizes dynamic."""
        stored = (
            self.pos_embed[:, 1:].unflatten(1, (_STORED_SIDE, _STORED_SIDE)).permute(0, 3, 1, 2)
        )
        resized = F.interpolate(stored, grid, mode='bicubic', align_corners=False)
        return torch.cat([self.pos_embed[:, :1], resized.flatten(2).transpose(1, 2)], dim=1)
