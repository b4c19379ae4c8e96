"""A run's validation frames, kept in its work folder so that added files cannot move them."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.logging import print_log
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset
from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, check_version, write_json

FORMAT_VERSION = 1
_FILE = 'split.json'

Split = list[dict[str, Any]]  # for each validation set, its `frames` and its `held_out` names


def choose_split(validation: Sequence[dict], work_dir: StrPath, resumed: bool) -> Split:
    """The split of the run in `work_dir` if it is `resumed`, else that of the data as it is now.

    Args:
        validation: The configs of the validation sets.
    """
    carved = [part for part in validation if _carves(part) and part.get('split') == 'val']
    shared: list[Any] = [_read(work_dir) if resumed and is_main_process() else None]
    broadcast_object_list(shared)
    if (stored := shared[0]) is None:
        if resumed and carved:
            message = (
                f'{work_dir} has no {_FILE}, so the validation frames are chosen anew. If they '
                'differ from the earlier ones, the model may have been trained on them.'
            )
            print_log(message, 'current', logging.WARNING)
        bare: dict[str, Any] = dict(pipeline=[], indices=None)
        names = [DATASETS.build({**part, **bare}).sample_names() for part in carved]
    elif len(stored) == len(carved):
        names = [entry['held_out'] for entry in stored]  # by position: the data may have moved
    else:
        raise InputError(
            f'The run in {work_dir} was validated on other sets, so its best score cannot be '
            'compared. Resume it with its own config, or use load_from in another --work-dir.'
        )
    pairs = zip(carved, names, strict=True)
    return [dict(frames=_frames(part), held_out=held_out) for part, held_out in pairs]


def save_split(split: Split, work_dir: StrPath) -> None:
    write_json(Path(work_dir, _FILE), dict(format_version=FORMAT_VERSION, sets=split))


def split_beside(checkpoint: StrPath) -> Split:
    """The split of the run that wrote `checkpoint`, if that still lies in its work folder."""
    return (_read(Path(checkpoint).parent) if os.path.isfile(checkpoint) else None) or []


def apply_split(split: Split, datasets: Sequence[dict]) -> None:
    """Give its `held_out` to each of these dataset configs that reads the same frames."""
    for entry in split:
        for part in filter(_carves, datasets):
            if _frames(part) == entry['frames']:
                part['held_out'] = frozenset(entry['held_out'])


def _read(work_dir: StrPath) -> Split | None:
    if not (path := Path(work_dir, _FILE)).is_file():
        return None
    with reading(path, "the run's split"):
        content = json.loads(path.read_bytes())
        check_version(path, content['format_version'], FORMAT_VERSION)
        return content['sets']


def _carves(part: Any) -> bool:
    """Whether this is a set of ours that would choose its validation frames by itself."""
    if not isinstance(part, dict) or part.get('held_out') is not None:
        return False
    kind = DATASETS.get(part['type']) if isinstance(part['type'], str) else part['type']
    is_ours = isinstance(kind, type) and issubclass(kind, DenseDataset)
    return is_ours and part.get('split', 'train') in ('train', 'val')


def _frames(part: dict) -> list[str]:
    """What tells the frames of one set from those of another."""
    places = (
        str(part.get(key) or default) for key, default in (('images', 'images'), ('pairs', ''))
    )
    return [str(part['type']), os.path.realpath(part.get('data_root') or '.'), *places]
