"""What a name stands for: a model of the zoo, a file, a folder or a hub id."""

import json
import os
import re
from pathlib import Path
from typing import Any

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath
from mmbanks.weights import zoo

_HUB_ID = re.compile(r'\w[\w.-]*/[\w.-]+')
_SUFFIXES = ('.pth', '.pt', '.bin', '.ckpt', '.safetensors', '.onnx')
_WEIGHTS = 'model.safetensors'
_ORIGINAL_FILES = {
    f'depth-anything/Depth-Anything-V2-{size}': f'depth_anything_v2_vit{size[0].lower()}.pth'
    for size in ('Small', 'Base', 'Large')
}


def is_hub_id(source: StrPath) -> bool:
    """Whether `source` reads as owner/name and not as a path, even a mistyped one."""
    source = os.fspath(source)
    looks_local = source.endswith(_SUFFIXES) or os.path.exists(source)
    return bool(_HUB_ID.fullmatch(source)) and not looks_local


def locate(source: StrPath) -> Path:
    """The local weights file, downloaded if need be."""
    if is_hub_id(source):
        return _download(os.fspath(source), _ORIGINAL_FILES.get(os.fspath(source), _WEIGHTS))
    path = zoo.find(source) or Path(source, _WEIGHTS if os.path.isdir(source) else '')
    if not path.is_file():
        raise InputError(f'{path}: no such weights file.')
    return path


def _download(repo: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download  # slow to import, and an export never needs it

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


def transformers_settings(source: StrPath) -> dict[str, Any]:
    """The config.json that the transformers format keeps beside its weights; else empty."""
    if zoo.find(source) or os.fspath(source) in _ORIGINAL_FILES:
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


def needs_transformers(settings: dict[str, Any]) -> bool:
    """Whether these settings name a network other than ours: all but relative Depth Anything."""
    ours = settings.get('model_type') in (None, 'depth_anything')
    return not ours or settings.get('depth_estimation_type') == 'metric'
