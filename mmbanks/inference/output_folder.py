"""The files of one input in an output folder, where no earlier result may pass for a new one."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mmbanks.inference import writers
from mmbanks.inference.point_cloud import Camera
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.writers import SUFFIXES, WITH_JSON, Record

VIDEO_FORMATS = {'color': '.depth.mp4', 'overlay': '.overlay.mp4'}
FRAMES_SUFFIX = '.frames'

_IDENTITY = 'model_sha256', 'size', 'input_checksum'
_HEAD = 4096  # bytes at the start of a file, within which its record lies


def save_prediction(
    stem: Path,
    prediction: Prediction,
    formats: Collection[str],
    record: Record,
    camera: Camera | None = None,
) -> None:
    """Write `stem` plus each format's suffix."""
    for name in formats:
        writers.write_format(Path(f'{stem}{SUFFIXES[name]}'), name, prediction, record, camera)


def remove_stale(
    stem: Path, record: Record, offered: Collection[str], suffixes: dict[str, str] = SUFFIXES
) -> None:
    """Delete the results at `stem` that would be taken for those that `record` describes.

    A result of another task stays, such as a mask beside new depth, unless its input was another.
    """
    for name, suffix in suffixes.items():
        if not (path := Path(f'{stem}{suffix}')).is_file():
            continue
        files = [path, path.with_suffix('.json')] if name in WITH_JSON else [path]
        found = _stored_record(files[-1])
        compared = _IDENTITY if name in (*offered, 'banks') else found.keys() & {'input_checksum'}
        if any(found.get(key) != record.get(key) for key in compared):
            for file in files:
                file.unlink(missing_ok=True)


def _stored_record(path: Path) -> Record:
    """Every format holds its record as JSON text. Empty if the file has none."""
    with suppress(OSError, ValueError):
        if path.suffix == '.mp4':
            from mmbanks.io.videos import read_comment

            return dict(json.loads(read_comment(path)))
        if path.suffix == '.json':
            return dict(json.loads(path.read_bytes()))
        with path.open('rb') as file:
            head = file.read(_HEAD)
        if start := re.search(rb'\{"format_version"', head):
            return json.JSONDecoder().raw_decode(head[start.start() :].decode('latin-1'))[0]
    return {}
