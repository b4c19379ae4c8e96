"""The trained models that ship inside the package."""

import os
from pathlib import Path

from mmbanks.io.files import StrPath

FOLDER = Path(__file__).parent.parent / 'zoo'
DEFAULT = 'depth-vits-nyu'
NAMES = (DEFAULT, 'seg-vits-nyu40')


def find(name: StrPath) -> Path | None:
    return FOLDER / f'{name}.safetensors' if os.fspath(name) in NAMES else None
