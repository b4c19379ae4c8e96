"""Reads weights files without running them, and writes training checkpoints."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, atomic_path, check_version
from mmbanks.weights.description import FORMAT_VERSION, Description
from mmbanks.weights.sources import locate

REFUSAL = (
    'is damaged or holds more than tensors and plain data. It was not loaded, since that could '
    'run code. Ask its source for safetensors or a plain state dict.'
)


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
        partial.write_bytes(buffer.getvalue())


def read_checkpoint(source: StrPath) -> dict[str, Any]:
    """The `state_dict` and all else that is stored. Other projects' `description` is None."""
    path = locate(source)
    with reading(path, 'the weights'):
        content = _read_safetensors(path) if path.suffix == '.safetensors' else _read_torch(path)
    if 'description' not in content or 'format_version' not in content:
        return {**content, 'description': None}
    check_version(source, str(content['format_version']), str(FORMAT_VERSION))
    return {**content, 'description': Description.from_json(content['description'], source)}


def _read_safetensors(path: Path) -> dict[str, Any]:
    with safe_open(path, 'pt') as file:
        state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        return {**(file.metadata() or {}), 'state_dict': state}


def _read_torch(path: Path) -> dict[str, Any]:
    try:
        content = dict(torch.load(path, map_location='cpu', weights_only=True))
    except pickle.UnpicklingError as error:
        raise InputError(f'{path} {REFUSAL}') from error
    content = content if 'state_dict' in content else {'state_dict': content}
    if not all(isinstance(k, str) and torch.is_tensor(v) for k, v in content['state_dict'].items()):
        raise InputError(f'{path} holds no state dict of named tensors.')
    # Views can give a few stored bytes any shape. Tied weights stay far below this.
    claimed = sum(v.numel() * v.element_size() for v in content['state_dict'].values())
    if claimed > 8 * path.stat().st_size:
        raise InputError(f'{path} is damaged: its weights claim more values than the file holds.')
    return content
