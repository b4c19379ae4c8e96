"""A folder of pseudo-labels: one manifest, and `NAME.jpg.png` for each photo `NAME.jpg`."""

import json
from pathlib import Path
from typing import Any

from mmbanks.errors import reading
from mmbanks.io.files import StrPath, check_version, write_json

VERSION = 1
MANIFEST = 'labels.json'
SUFFIX = '.png'


def write_manifest(folder: StrPath, record: dict[str, Any]) -> None:
    write_json(Path(folder, MANIFEST), {'format_version': VERSION, **record})


def read_manifest(folder: StrPath) -> dict[str, Any] | None:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        return None
    with reading(path, 'the manifest'):
        record = json.loads(path.read_bytes())
        check_version(path, record.pop('format_version'), VERSION)
    return record
