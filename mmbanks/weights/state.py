"""Checks, renames and loads state dicts."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from mmbanks.errors import InputError, MisfitError
from mmbanks.io.files import StrPath

State = dict[str, Tensor]


def check_shapes(module: nn.Module, state: Mapping[str, Tensor], source: StrPath) -> None:
    own = module.state_dict()
    faults = {
        'missing': [key for key in own if key not in state],
        'unexpected': [key for key in state if key not in own],
        'of another shape': [k for k in own if k in state and own[k].shape != state[k].shape],
    }
    report = '; '.join(
        f'{len(keys)} {fault} (such as {keys[0]})' for fault, keys in faults.items() if keys
    )
    if report:
        raise MisfitError(f'{source} does not fit this model. Weights: {report}.')


def load_strictly(module: nn.Module, state: Mapping[str, Tensor], source: StrPath) -> None:
    """Load every weight or none."""
    check_shapes(module, state, source)
    if broken := first_non_finite(state):
        raise InputError(f'{source}: the weight {broken} holds NaN or infinity.')
    module.load_state_dict(state)


def first_non_finite(state: Mapping[str, Tensor]) -> str | None:
    return next((k for k, v in state.items() if not v.sum(dtype=torch.float32).isfinite()), None)


def rename(state: Mapping[str, Tensor], rules: Mapping[str, str]) -> State:
    """Apply every regular-expression rule to every key, in order."""
    renamed = {}
    for key, value in state.items():
        for pattern, replacement in rules.items():
            key = re.sub(pattern, replacement, key)
        renamed[key] = value
    return renamed
