"""What the host's optimisers lack: Muon for convolutions, few groups, and AMP on a CPU."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from mmseg.registry import OPTIM_WRAPPERS, OPTIMIZERS
from torch import nn
from torch.overrides import TorchFunctionMode

from mmbanks.networks.precision import has_fast_bfloat16

_MUON_SIDE = 16  # narrower layers, such as those that give offsets, need AdamW's gentler start


class _NoBfloat16(TorchFunctionMode):
    """timm always orthogonalises in bfloat16, which is ten times as slow where it is emulated."""

    def __torch_function__(self, func: Callable, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and kwargs.get('dtype') is torch.bfloat16:
            kwargs = {**kwargs, 'dtype': torch.float32}
        return func(*args, **(kwargs or {}))


@OPTIMIZERS.register_module('TimmMuon')
def build_muon(params: Iterable, **options: Any) -> torch.optim.Optimizer:
    """timm's Muon on matrices and convolutions with both sides of 16 or more, AdamW on the rest.

    Muon's updates are scaled to the size of AdamW's, so one learning rate serves both.
    """
    from timm.optim import Muon

    class DeviceMuon(Muon):
        def step(self, closure: Callable | None = None) -> Any:
            is_fast = has_fast_bfloat16(self.param_groups[0]['params'][0].device)
            with nullcontext() if is_fast else _NoBfloat16():
                return super().step(closure)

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
    return DeviceMuon(list(groups.values()), **options)


def join_groups(optimizer: object) -> None:
    """`paramwise_cfg` makes a group of each parameter, and a GPU launches kernels for each group.

    Only neighbours are joined, because a stored state numbers the parameters in their order.
    """
    if type(optimizer) in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
        groups = optimizer.param_groups  # type: ignore[attr-defined]
        groups[:] = [
            dict(settings, params=[weight for group in alike for weight in group['params']])
            for settings, alike in groupby(groups, lambda group: dict(group, params=None))
        ]


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """Runs the forward pass in bfloat16, which needs no loss scaling."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast('cpu', torch.bfloat16):
            yield
