"""Finding files and writing them whole."""

import errno
import glob
import hashlib
import json
import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmbanks.errors import InputError

StrPath = str | os.PathLike[str]

_PARTIAL = '.partial-'
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class WriteError(InputError, OSError):
    """A file could not be written. The earlier file of that name is still whole."""


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a hidden path to write to; it takes the place of `path` only once it is complete."""
    path = Path(path)
    partial = path.with_name(f'{_PARTIAL}{secrets.token_hex(4)}{path.suffix}')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open('rb+') as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except WriteError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        fix = 'Free some space' if error.errno in _NO_ROOM else 'Check the path'
        named = WriteError(f'{path}: cannot write it: {cause}. {fix}, or write elsewhere.')
        named.strerror = cause
        raise named from error
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_partial_files(folder: StrPath, suffix: str) -> None:
    """Delete what a killed writer left behind."""
    for name in glob.glob(f'{_PARTIAL}*{suffix}', root_dir=folder):
        Path(folder, name).unlink()


def write_json(path: StrPath, value: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + '\n')


def sha256_of(*paths: StrPath) -> str:
    """Of the files' contents, one after the other."""
    digest = hashlib.sha256()
    for path in paths:
        with open(path, 'rb') as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def find_files(folder: StrPath, suffixes: Collection[str]) -> list[str]:
    """Sorted relative POSIX paths of the visible files below `folder`, suffixes in any case."""
    endings = tuple(suffixes)
    found: list[str] = []
    pending = [('', frozenset([os.path.realpath(folder)]))] if os.path.isdir(folder) else []
    while pending:
        prefix, ancestors = pending.pop()
        with os.scandir(os.path.join(folder, prefix)) as entries:
            for entry in entries:
                if entry.name.startswith('.') or entry.name == '__MACOSX':
                    continue
                if entry.is_dir():
                    # Datasets are often assembled from links, and a link may point back up.
                    if (real := os.path.realpath(entry)) not in ancestors:
                        pending.append((f'{prefix}{entry.name}/', ancestors | {real}))
                elif entry.name.lower().endswith(endings):
                    found.append(prefix + entry.name)
    return sorted(found)


def check_version(source: StrPath, found: object, supported: object) -> None:
    if found != supported:
        raise InputError(
            f'{source} has format version {found}, but this mmbanks reads version {supported}. '
            'Upgrade mmbanks.'
        )
