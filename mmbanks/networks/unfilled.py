"""For layers whose weights are about to be replaced."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode


class Unfilled(TorchFunctionMode):
    """Builds without drawing weights, which is slow, and on the meta device imports a compiler."""

    def __torch_function__(self, func: Callable, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, '__module__', None) == nn.init.__name__:
            return kwargs['tensor']
        # The host's transformers read their drop rates out of a `linspace` as they are built.
        on_cpu = dict(device='cpu') if func is torch.linspace else {}
        return func(*args, **(kwargs or {}) | on_cpu)
