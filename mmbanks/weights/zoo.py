"""The trained models that ship inside the package, and short names for others' models."""

import os
from pathlib import Path

from mmbanks.io.files import StrPath

FOLDER = Path(__file__).parent.parent / 'zoo'
DEFAULT, METRIC, TEACHER = 'depth-vits', 'depth-vits-nyu', 'depth-vitl'
SHIPPED = (DEFAULT, TEACHER, METRIC, 'depth-vitl-nyu', 'seg-vits-nyu40')
ON_THE_HUB = {'depth-anything-v2-small': 'depth-anything/Depth-Anything-V2-Small-hf'}
NAMES = (*SHIPPED, *ON_THE_HUB)


def find(name: StrPath) -> Path | None:
    return FOLDER / f'{name}.safetensors' if os.fspath(name) in SHIPPED else None
