"""A folder of pseudo-labels: one manifest, and `NAME.jpg.png` for each photo `NAME.jpg`."""

import json
from pathlib import Path
from typing import Any

from filelock import FileLock

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, check_version, find_files, write_json

VERSION = 1
MANIFEST = 'labels.json'
SUFFIX = '.png'
PHOTO_KEY = 'photo_sha256'  # in each label's record; the first release wrote none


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


def claim(folder: StrPath, record: dict[str, Any]) -> None:
    """Make `folder` that of this teacher, unless it is another's. Shards may call this at once."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with FileLock(Path(folder, '.lock')):
        earlier = read_manifest(folder)
        if earlier is None and find_files(folder, [SUFFIX]):
            raise InputError(
                f'{folder} holds pictures that are no labels of ours. Choose another -o.'
            )
        if earlier is not None and (change := _first_change(earlier, record)):
            raise InputError(
                f'{folder} holds labels from {earlier.get("teacher")}, which must not be mixed '
                f'with those of {record["teacher"]}: {change}. Choose another -o.'
            )
        if earlier is None or record.keys() - earlier.keys():
            write_manifest(folder, record)


def _first_change(earlier: dict[str, Any], record: dict[str, Any]) -> str | None:
    """Goes by content where the manifest has it, and by name where it has not."""
    if 'sha256' not in earlier and earlier.get('teacher') != record['teacher']:
        return 'the teacher is another'
    if earlier.get('sha256', record['sha256']) != record['sha256']:
        return 'their weights differ'
    for key in ('size', 'teacher_output'):
        if earlier.get(key, record[key]) != record[key]:
            return f'--{key.replace("_", "-")} was {earlier[key] or "not given"}'
    return None
