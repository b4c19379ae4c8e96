"""Our stored models: training checkpoints (.pth) and published models (.safetensors)."""

import io
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from mmbanks.core import zoo
from mmbanks.core.description import FORMAT_VERSION, Description
from mmbanks.core.errors import InputError
from mmbanks.core.files import StrPath, atomic_path, check_version
from mmbanks.weights import depth_anything
from mmbanks.weights.describing import build_described
from mmbanks.weights.encoders import convert_dinov2
from mmbanks.weights.reading import State, is_hub_id, load_strictly, locate, read_weights

_ENCODER = 'backbone.'


def plain(value: Any) -> Any:
    """`value` made only of CPU tensors and built-in types, as `weights_only=True` demands."""
    if isinstance(value, torch.Tensor):
        return value.detach().cpu()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f'A checkpoint holds only tensors and plain data, not {type(value)}.')


def write_checkpoint(path: StrPath, description: Description, content: dict[str, Any]) -> None:
    header = dict(format_version=FORMAT_VERSION, description=description.to_json())
    buffer = io.BytesIO()  # torch's own file writer turns a full disk into an obscure error
    torch.save(header | plain(content), buffer)
    with atomic_path(path) as partial:
        partial.write_bytes(buffer.getbuffer())


def read_checkpoint(source: StrPath) -> dict[str, Any]:
    """A zoo name, file, folder or hub id, with the whole `state_dict` and a parsed `description`.

    Files from other projects have no description.
    """
    content = read_weights(zoo.find(source) or locate(source))
    if 'description' in content and 'format_version' in content:
        check_version(source, str(content['format_version']), str(FORMAT_VERSION))
        content['description'] = Description.from_json(content['description'], source)
        if 'encoder' in content:
            content['state_dict'] |= _published_encoder(content['encoder'])
    else:
        content['description'] = None
    return content


def load_into(model: nn.Module, content: dict[str, Any], source: StrPath) -> None:
    """Load what `read_checkpoint` gave: ours, Depth Anything's or a plain state dict."""
    description, state = content['description'], content['state_dict']
    if description is None and depth_anything.recognises(state):
        depth_anything.load(model, state, source)
        return
    kind = getattr(model, 'depth_kind', None)
    if description and kind and description.depth_kind not in (kind, None):
        raise InputError(f'{source} predicts {description.depth_kind}, but the config says {kind}.')
    if not hasattr(model, 'auxiliary_head'):
        state = {k: v for k, v in state.items() if not k.startswith('auxiliary_head.')}
    load_strictly(model, state, source)


def load_model(source: StrPath) -> tuple[nn.Module, Description]:
    """A model in evaluation mode, from its weights alone."""
    content = read_checkpoint(source)
    description = content['description'] or depth_anything.describe(content['state_dict'], source)
    model = build_described(description, source)
    load_into(model, content, source)
    model.eval()
    return model, description


def publish(source: StrPath, path: StrPath) -> None:
    """Write float16 weights without optimiser state, and without an untouched DINOv2 encoder."""
    model, description = load_model(source)
    state = model.state_dict()
    header = dict(format_version=str(FORMAT_VERSION), description=description.to_json())
    if encoder := _untouched_encoder(description, state):
        header['encoder'] = encoder
        state = {key: value for key, value in state.items() if not key.startswith(_ENCODER)}
    halved = {key: _halve(value) for key, value in state.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(halved, header))


def _halve(value: torch.Tensor) -> torch.Tensor:
    fits = value.is_floating_point() and value.half().isfinite().all()
    return (value.half() if fits else value).contiguous()


def _published_encoder(source: str) -> State:
    state = convert_dinov2(read_weights(locate(source))['state_dict'])
    return {_ENCODER + key: value for key, value in state.items()}


def _untouched_encoder(description: Description, state: State) -> str | None:
    """The hub id of the encoder, if its weights are still exactly those."""
    backbone = description.model['backbone']
    source = backbone.get('weights')
    if backbone['type'] != 'DINOv2' or not source or not is_hub_id(source):
        return None
    published = _published_encoder(source)
    same = all(key in state and state[key].equal(value) for key, value in published.items())
    return source if same else None
