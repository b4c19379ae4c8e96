"""Text files that list one sample a line."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath
from mmbanks.io.photos import PHOTO_SUFFIXES

_PHOTO_END = re.compile(
    rf'(?:{"|".join(map(re.escape, PHOTO_SUFFIXES))})"?(?: *(?=[,;\t]))?([,;\t ]|$)', re.IGNORECASE
)


def read_list(path: StrPath, columns: int) -> Iterator[list[str]]:
    """Yield the first `columns` fields of each line; the first field is a photo's path.

    The character after the first photo's suffix is the separator: a comma, semicolon, tab or
    space. Blank lines, `#` comments and header lines above the first photo are skipped.
    """
    with reading(path, 'the list'):
        lines = Path(path).read_text(encoding='utf-8-sig').replace('\\', '/').splitlines()
    numbered = ((n, line.strip()) for n, line in enumerate(lines, 1))
    separator = None
    for number, line in numbered:
        if not line.strip(',;') or line.startswith('#'):
            continue
        match = _PHOTO_END.search(line)
        if not match and separator is None and '.' not in line:
            continue
        if not match:
            raise InputError(f'{path}, line {number}: no photo is named in {line[:80]!r}.')
        separator = separator or match[1]
        with reading(path, f'line {number}'):
            fields = _split(line, separator, photo_end=match.start(1))
        if len(fields) < columns or not all(fields[:columns]):
            raise InputError(f'{path}, line {number}: expected {columns} paths in {line[:80]!r}.')
        yield fields[:columns]


def _split(line: str, separator: str, photo_end: int) -> list[str]:
    if '"' in line:
        fields = next(csv.reader([line], delimiter=separator or ',', skipinitialspace=True))
    elif separator == ' ':
        fields = [line[:photo_end], *re.split(r'(?<=\.\w{3})\s+|(?<=\.\w{4})\s+', line[photo_end:])]
    else:
        fields = line.split(separator) if separator else [line]
    return [field.strip() for field in fields]
