"""Finds and reads weights files, and loads them strictly."""

import json
import os
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn

from mmbanks.core.errors import InputError, reading
from mmbanks.core.files import StrPath

State = dict[str, Tensor]

REFUSAL = (
    'is damaged or holds more than tensors and plain data. It was not loaded, since that could '
    'run code. Ask its source for safetensors or a plain state dict.'
)
_HUB_ID = re.compile(r'\w[\w.-]*/[\w.-]+')
_SUFFIXES = ('.pth', '.pt', '.bin', '.ckpt', '.safetensors', '.onnx')
_ORIGINAL_FILES = {
    f'depth-anything/Depth-Anything-V2-{size}': f'depth_anything_v2_vit{size[0].lower()}.pth'
    for size in ('Small', 'Base', 'Large')
}


def is_hub_id(source: StrPath) -> bool:
    """Whether `source` reads as owner/name and not as a path, even a mistyped one."""
    source = os.fspath(source)
    looks_local = source.endswith(_SUFFIXES) or os.path.exists(source)
    return bool(_HUB_ID.fullmatch(source)) and not looks_local


def locate(source: StrPath, filename: str = 'model.safetensors') -> Path:
    """The local file for a path, a folder that holds `filename`, or a hub id."""
    if is_hub_id(source):
        return _download(os.fspath(source), _ORIGINAL_FILES.get(os.fspath(source), filename))
    path = Path(source, filename) if os.path.isdir(source) else Path(source)
    if not path.is_file():
        raise InputError(f'{path}: no such weights file.')
    return path


def _download(repo: str, filename: str) -> Path:
    try:
        try:  # a cached file needs no request
            return Path(hf_hub_download(repo, filename, local_files_only=True))
        except FileNotFoundError:
            return Path(hf_hub_download(repo, filename))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise InputError(
            f'{repo} is no local folder, and its {filename} could not be fetched from the Hugging '
            f'Face hub ({type(error).__name__}). Check the name and the connection, or download '
            'the file elsewhere and give its folder.'
        ) from error


def published_settings(source: StrPath) -> dict[str, Any]:
    """The config.json that the transformers format keeps beside its weights; else empty."""
    if os.fspath(source) in _ORIGINAL_FILES:
        return {}
    if is_hub_id(source):
        try:
            path = _download(os.fspath(source), 'config.json')
        except InputError:  # a published model of ours has none; fetching its weights will tell
            return {}
    else:
        path = Path(source if os.path.isdir(source) else os.path.dirname(source), 'config.json')
    if not path.is_file():
        return {}
    with reading(path, 'the config'):
        return dict(json.loads(path.read_bytes()))


def read_weights(path: StrPath) -> dict[str, Any]:
    """A torch file's dict; for safetensors, its metadata beside the tensors as `state_dict`."""
    with reading(path, 'the weights'):
        if os.fspath(path).endswith('.safetensors'):
            with safe_open(path, 'pt') as file:
                state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
                return {**(file.metadata() or {}), 'state_dict': state}
        try:
            content = torch.load(path, map_location='cpu', weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(f'{path} {REFUSAL}') from error
        content = dict(content)
        content = content if 'state_dict' in content else {'state_dict': content}
        if not all(
            isinstance(k, str) and torch.is_tensor(v) for k, v in content['state_dict'].items()
        ):
            raise InputError(f'{path} holds no state dict of named tensors.')
        return content


def load_strictly(module: nn.Module, state: Mapping[str, Tensor], source: StrPath) -> None:
    """Load every weight or none."""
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
        raise InputError(f'{source} does not fit this model. Weights: {report}.')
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
