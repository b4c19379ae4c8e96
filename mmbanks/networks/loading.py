"""From a name or file to a loaded network: `read_model`, a builder, then `load_into`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from mmbanks.errors import InputError, MisfitError, reading
from mmbanks.io.files import StrPath
from mmbanks.networks import depth_anything
from mmbanks.networks.encoders import read_dinov2
from mmbanks.networks.unfilled import Unfilled
from mmbanks.weights.checkpoints import read_checkpoint
from mmbanks.weights.description import Description, nested_dicts
from mmbanks.weights.state import State, check_shapes, load_strictly

Builder = Callable[[Description, StrPath], nn.Module]


def load_with(build: Builder, source: StrPath) -> tuple[nn.Module, Description]:
    """A model in evaluation mode, from its weights alone."""
    content = read_model(source)
    if (description := content['description']) is None:
        raise InputError(
            f"{source} is neither an mmbanks model nor Depth Anything's, so its network is unknown."
        )
    _check_outline(build, content, source)
    with Unfilled():
        model = build(description, source)
    load_into(model, content, source)
    model.eval()
    return model, description


def _check_outline(build: Builder, content: dict[str, Any], source: StrPath) -> None:
    """Compare shapes on the meta device, since a description can ask for any amount of memory."""
    description = content['description']
    with reading(source, "the model's description"):
        for part in nested_dicts(description.model):
            for key in ('num_layers', 'depths'):  # layers take memory even without weights
                counts = part.get(key, 0)
                total = sum(map(abs, counts if isinstance(counts, list) else [counts]))
                if total > len(content['state_dict']):
                    raise MisfitError(f'{source} describes more layers than it has weights for.')
    with torch.device('meta'), Unfilled():
        outline = build(description, source)
    check_shapes(outline, _state_for(outline, content, source), source)


def read_model(source: StrPath) -> dict[str, Any]:
    """`read_checkpoint`, with the whole `state_dict` under our names."""
    content = read_checkpoint(source)
    if content['description'] and 'encoder' in content:
        content['state_dict'] = read_dinov2(content['encoder'], 'backbone.') | content['state_dict']
    elif depth_anything.recognises(content['state_dict']):
        state = depth_anything.convert(content['state_dict'])
        description = depth_anything.describe(state, source)
        content.update(state_dict=state, description=description, is_depth_anything=True)
    return content


def load_into(model: nn.Module, content: dict[str, Any], source: StrPath) -> None:
    """Load what `read_model` gave: ours, Depth Anything's or a plain state dict."""
    state = _state_for(model, content, source)
    if content['description']:
        check_kind(model, content['description'], source)
    load_strictly(model, state, source)


def check_kind(model: nn.Module, description: Description, source: StrPath) -> None:
    kind = getattr(model, 'depth_kind', None)
    if kind and description.depth_kind not in (kind, None):
        raise MisfitError(
            f'{source} predicts {description.depth_kind}, but the config says {kind}.'
        )


def _state_for(model: nn.Module, content: dict[str, Any], source: StrPath) -> State:
    state = content['state_dict']
    if content.get('is_depth_anything'):
        state = depth_anything.neutral_banks(model, content['description'], source) | state
    if not hasattr(model, 'auxiliary_head'):
        state = {k: v for k, v in state.items() if not k.startswith('auxiliary_head.')}
    return state
