"""Precision as a setting of the model, so that it holds in training, validation and prediction."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from mmbanks.errors import check_choice
from mmbanks.nn.resampling import full_precision

PRECISIONS = ('auto', 'float32', 'bfloat16')

# oneDNN's own query is also true of CPUs that only emulate bfloat16, slowly.
CPU_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get('avx512_bf16'))


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == 'cuda':
        return torch.cuda.get_device_properties(device).major >= 8
    return device.type == 'cpu' and CPU_HAS_BFLOAT16


class HasPrecision:
    """Mixin for a module that chooses its own arithmetic.

    'auto' follows a surrounding autocast, and otherwise takes bfloat16 where the hardware has
    instructions for it.
    """

    precision = 'auto'

    def autocast(self, x: Tensor) -> AbstractContextManager:
        if self.precision == 'float32':
            return full_precision(x)
        if self.precision == 'auto':
            in_cuda_autocast = x.is_cuda and torch.is_autocast_enabled()
            if in_cuda_autocast or not has_fast_bfloat16(x.device):
                return nullcontext()
        return torch.autocast(x.device.type, torch.bfloat16)


def set_precision(model: nn.Module, precision: str) -> None:
    """Set the precision of every mmbanks part of `model`."""
    check_choice('precision', precision, PRECISIONS)
    for module in model.modules():
        if isinstance(module, HasPrecision):
            module.precision = precision


def cast_weights_once(model: nn.Module, device: torch.device) -> None:
    """For inference only: store as bfloat16 the weights that autocast would cast at every call."""
    for part in model.modules():
        precision = part.precision if isinstance(part, HasPrecision) else 'float32'
        if precision == 'bfloat16' or (precision == 'auto' and has_fast_bfloat16(device)):
            for name, layer in part.named_modules():
                if isinstance(layer, nn.Linear | nn.Conv2d) and name != 'conv_seg':
                    layer.bfloat16()
