"""Which training frames are set aside for validation."""

import os
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from zlib import crc32

from mmbanks.io.files import sha256_of

HOLD_OUT_EVERY = 10

# Up to this many folders or prefixes are cameras or domains, none of which training can spare.
_FEW = 4
_CAMERA = re.compile(r'cam|view|left|right', re.IGNORECASE)
_FIRST_PART = re.compile(r'[^/]*/|[^\W\d_]+(?:\d?[-_. ]+)?|')  # a folder, else a word
_TOKEN = re.compile(r'[0-9]+|[^\W0-9_]+')
_DIGITS = 20


def whole_scenes(scenes: Sequence[str]) -> list[bool]:
    """Whether each frame is held out, given its scene: evenly spread scenes, up to a tenth."""
    sizes = Counter(scenes)
    held, seen, taken = set(), 0, 0
    for scene in sorted(sizes):
        seen += sizes[scene]
        if (taken + sizes[scene]) * HOLD_OUT_EVERY <= seen:
            held.add(scene)
            taken += sizes[scene]
    if not held and len(sizes) > 1:
        held.add(min(sizes, key=sizes.__getitem__))
    return [scene in held for scene in scenes]


def one_stretch(names: Sequence[str]) -> list[bool]:
    """Whether each file is held out: one unbroken stretch, about a tenth, in natural order.

    Neighbouring frames and copies sort together, so only the stretch's ends can part them. The
    ends go where adjacent names differ earliest: between folders before between frames, and
    between frames before between the copies of a frame.
    """
    keys = [_natural_key(stem) for stem in _without_cameras(names)]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    held = [False] * len(keys)
    for index in order[_find_stretch([keys[index] for index in order])]:
        held[index] = True
    return held


def copies_of(held: Sequence[str], others: Sequence[str]) -> set[str]:
    """The files among `others` that repeat a `held` one byte for byte, under whatever name."""
    groups: tuple[Sequence[str], ...] = held, others
    for key in (os.path.getsize, _first_bytes, sha256_of):  # cheapest first
        first, second = ({p: key(p) for p in paths if os.path.isfile(p)} for paths in groups)
        shared = set(first.values()) & set(second.values())
        groups = tuple([p for p in keys if keys[p] in shared] for keys in (first, second))
    return set(groups[1])


def _first_bytes(path: str) -> int:
    with open(path, 'rb') as file:
        return crc32(file.read(4096))


def _without_cameras(names: Sequence[str]) -> list[str]:
    """Stems without a leading `left/` or `cam0_`, so that the views of a moment sort together."""
    stems = rests = [name.rpartition('.')[0] or name for name in names]
    while True:
        heads = [_FIRST_PART.match(rest)[0] for rest in rests]  # type: ignore[index]
        distinct = set(heads) - {''}
        cameras = all(map(_CAMERA.match, distinct))
        if not distinct or (len(distinct) > _FEW and not cameras):
            return stems
        rests = [rest[len(head) :] for head, rest in zip(heads, rests, strict=True)]
        folders = any(head.endswith('/') for head in distinct)
        # Another word may be all that tells two shots apart, so it goes only if twins appear.
        if folders or cameras or 1 < len(set(rests)) < 0.75 * len(set(stems)):
            stems = rests


def _natural_key(stem: str) -> str:
    """Words and numbers, spaced and padded so that 9 sorts before 10."""
    tokens = _TOKEN.findall(stem)
    return ' '.join([token.zfill(_DIGITS) if token[0] <= '9' else token for token in tokens])


def _first_difference(before: list[str], after: list[str]) -> int:
    for place, (one, other) in enumerate(zip(before, after, strict=False)):
        if one != other:
            return place
    return len(before)


def _levels(keys: list[str]) -> list[int]:
    """For each two adjacent keys, how many forks of the tree of names lie above their own."""
    forks = [1 << _first_difference(*pair) for pair in pairwise(map(str.split, keys))]

    def descend(above: int, fork: int) -> int:  # sets of token places, as bits
        return above & (fork - 1) | fork

    left, right = accumulate(forks, descend), list(accumulate(reversed(forks), descend))[::-1]
    return [(one | other).bit_count() for one, other in zip(left, right, strict=True)]


def _find_stretch(keys: list[str]) -> slice:
    """The last stretch of a useful size among the sorted `keys`, cut at the coarsest level."""
    count = len(keys)
    levels = _levels(keys)
    for level in sorted(set(levels)):
        cuts = [0, *(place for place, own in enumerate(levels, 1) if own <= level), count]
        least = max(1, count // 15)
        most = max(min(count // 2, 8), count // 5 if len(cuts) - 1 > _FEW else 0)
        for end in reversed(cuts):
            if starts := cuts[bisect_left(cuts, end - most) : bisect_right(cuts, end - least)]:
                return slice(_best_start(keys, starts, end), end)
    return slice(0)


def _best_start(keys: list[str], starts: list[int], end: int) -> int:
    """The widest gap in the numbering. A hash breaks ties, so added files rarely move the cut."""
    if near := [start for start in starts if 0.08 <= (end - start) / len(keys) <= 0.13]:
        return max(near, key=lambda at: (_gap(keys[at - 1], keys[at]), crc32(keys[at].encode())))
    return min(starts, key=lambda start: abs(end - start - len(keys) / HOLD_OUT_EVERY))


def _gap(before: str, after: str) -> int:
    """The order of magnitude of the step between two keys' numbers."""
    for one, other in zip(before.split(), after.split(), strict=False):
        if one != other and one.isdecimal() and other.isdecimal():
            return (int(other) - int(one)).bit_length()
    return 0
