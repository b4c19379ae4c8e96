"""Writes a model in the zoo's small form."""

from safetensors.torch import save
from torch import Tensor

from mmbanks.io.files import StrPath, atomic_path
from mmbanks.models.loading import load_model
from mmbanks.networks.encoders import read_dinov2
from mmbanks.weights.description import FORMAT_VERSION
from mmbanks.weights.sources import PINNED, is_hub_id
from mmbanks.weights.state import State


def publish(source: StrPath, path: StrPath) -> None:
    """Write float16 weights without optimiser state, and without those that the hub holds."""
    model, description = load_model(source)
    state = model.state_dict()
    header = dict(format_version=str(FORMAT_VERSION), description=description.to_json())
    if untouched := _untouched(description.model['backbone'], state):
        header['encoder'] = description.model['backbone']['weights']
        state = {key: value for key, value in state.items() if key not in untouched}
    halved = {key: _halve(value) for key, value in state.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(halved, header))


def _halve(value: Tensor) -> Tensor:
    fits = value.is_floating_point() and value.half().isfinite().all()
    return (value.half() if fits else value).contiguous()


def _untouched(backbone: dict, state: State) -> set[str]:
    """The weights that still are exactly those of a pinned encoder.

    Empty unless that is nearly all of them: a file that is large anyway should need no download.
    """
    source = backbone.get('weights')
    if backbone['type'] != 'DINOv2' or source not in PINNED or not is_hub_id(source):
        return set()
    published = read_dinov2(source, 'backbone.')
    same = {key for key, value in published.items() if key in state and state[key].equal(value)}
    share = sum(published[key].numel() for key in same) / sum(map(Tensor.numel, published.values()))
    return same if share > 0.9 and published.keys() <= state.keys() else set()
