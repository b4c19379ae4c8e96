"""What the host's optimisers lack: Muon for convolutions, and mixed precision on a CPU."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from mmseg.registry import OPTIM_WRAPPERS, OPTIMIZERS
from torch import nn

_MUON_SIDE = 16  # narrower layers, such as those that give offsets, need AdamW's gentler start


@OPTIMIZERS.register_module('TimmMuon')
def build_muon(params: Iterable, **options: Any) -> torch.optim.Optimizer:
    """timm's Muon on matrices and convolutions with both sides of 16 or more, AdamW on the rest.

    Muon's updates are scaled to the size of AdamW's, so one learning rate serves both.
    """
    from timm.optim import Muon

    groups: dict[tuple, dict[str, Any]] = {}  # the host makes one for each parameter; few will do
    for entry in params:
        settings = dict(entry) if isinstance(entry, dict) else dict(params=[entry])
        for weight in settings.pop('params'):
            is_wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _MUON_SIDE
            group = dict(settings, use_fallback=not is_wide)
            if weight.requires_grad:
                groups.setdefault(tuple(group.items()), dict(group, params=[]))['params'].append(
                    weight
                )
    return Muon(list(groups.values()), **options)


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """Runs the forward pass in bfloat16, which needs no loss scaling."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast('cpu', torch.bfloat16):
            yield
