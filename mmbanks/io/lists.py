"""Text files that list one sample a line."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath
from mmbanks.io.photos import PHOTO_SUFFIXES

_PHOTO_END = re.compile(
    rf'(?:{"|".join(map(re.escape, PHOTO_SUFFIXES))})"?(?: *(?=[,;\t]))?([,;\t ]|$)', re.IGNORECASE
)
_TIME = r'"?(?:\d+(?:[.,\xa0]\d+)+(?:[eE]\+?\d+)?|\d{10,})"?'
_TIMED_PAIR = re.compile(rf'{_TIME} *([,;\t ]) *([^,;\t]+?\.\w+"?) *\1 *{_TIME} *\1 *(.+?)[,;]*')


def read_list(path: StrPath, columns: int) -> Iterator[list[str]]:
    """Yield the first `columns` fields of each line; the first field is a photo's path.

    The character after the first photo's suffix is the separator: a comma, semicolon, tab or
    space. Blank lines, `#` comments and header lines above the first photo are skipped. TUM's
    `time photo time depth` counts as `photo depth`.
    """
    with reading(path, 'the list'):
        lines = Path(path).read_text(encoding='utf-8-sig').replace('\\', '/').splitlines()
    numbered = ((n, line.strip()) for n, line in enumerate(lines, 1))
    separator = None
    for number, line in numbered:
        if not line.strip(',;') or line.startswith('#'):
            continue
        line = _without_times(line)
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


def _without_times(line: str) -> str:
    if not (match := _TIMED_PAIR.fullmatch(line)):
        return line
    # TUM's script writes the two streams in the order in which it was given them.
    return match[1].join(sorted(match.group(2, 3), key=lambda path: path.lower().count('depth')))


def _split(line: str, separator: str, photo_end: int) -> list[str]:
    if '"' in line:
        fields = next(csv.reader([line], delimiter=separator or ',', skipinitialspace=True))
    elif separator == ' ':
        fields = [line[:photo_end], *re.split(r'(?<=\.\w{3})\s+|(?<=\.\w{4})\s+', line[photo_end:])]
    else:
        fields = line.split(separator) if separator else [line]
    return [field.strip() for field in fields]


def read_table(path: StrPath, columns: Sequence[str]) -> Iterator[list[str]]:
    """Yield the named `columns` of each row below the header, as a spreadsheet may save them."""
    with reading(path, 'the table'):
        lines = Path(path).read_text(encoding='utf-8-sig').splitlines()
        start = next((n for n, line in enumerate(lines) if columns[0] in line.lower()), 0)
        separator = max(',;\t', key=''.join(lines[start : start + 1]).count)
        rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        header = [name.strip().lower() for name in next(rows, [])]
        if missing := [name for name in columns if name.lower() not in header]:
            raise InputError(f'{path} has no column {missing[0]}. Use the table as published.')
        places = [header.index(name.lower()) for name in columns]
        for row in rows:
            fields = [row[place].strip() if place < len(row) else '' for place in places]
            if any(fields[1:]) and row[places[0]].strip().lower() != columns[0]:
                yield fields
