"""Writes a model in the zoo's small form."""

from safetensors.torch import save
from torch import Tensor

from mmbanks.io.files import StrPath, atomic_path
from mmbanks.models.encoders import read_dinov2
from mmbanks.models.loading import load_model
from mmbanks.weights.description import FORMAT_VERSION
from mmbanks.weights.sources import PINNED, is_hub_id
from mmbanks.weights.state import State

_ENCODER = 'backbone.'


def publish(source: StrPath, path: StrPath) -> None:
    """Write float16 weights without optimiser state, and without an untouched DINOv2 encoder."""
    model, description = load_model(source)
    state = model.state_dict()
    header = dict(format_version=str(FORMAT_VERSION), description=description.to_json())
    if encoder := _untouched_encoder(description.model['backbone'], state):
        header['encoder'] = encoder
        state = {key: value for key, value in state.items() if not key.startswith(_ENCODER)}
    halved = {key: _halve(value) for key, value in state.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(halved, header))


def _halve(value: Tensor) -> Tensor:
    fits = value.is_floating_point() and value.half().isfinite().all()
    return (value.half() if fits else value).contiguous()


def _untouched_encoder(backbone: dict, state: State) -> str | None:
    """The hub id of the encoder, if it is pinned and its weights are still exactly those."""
    source = backbone.get('weights')
    if backbone['type'] != 'DINOv2' or source not in PINNED or not is_hub_id(source):
        return None
    published = read_dinov2(source, _ENCODER).items()
    return source if all(k in state and state[k].equal(v) for k, v in published) else None
