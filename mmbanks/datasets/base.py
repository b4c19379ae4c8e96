"""What all of our datasets share."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset

from mmbanks.errors import InputError, check_choice
from mmbanks.io.class_masks import read_class_mask
from mmbanks.io.depth_files import read_depth_file
from mmbanks.io.files import find_files
from mmbanks.io.photos import PHOTO_SUFFIXES, read_photo
from mmbanks.kinds import METRES

Item = dict[str, Any]

HOLD_OUT_EVERY = 10
_TRAILING_NUMBER = re.compile(r'(.*?)(\d+)\D*')


class DenseDataset(BaseDataset):
    """Photos with per-pixel labels. A subclass lists its items and says how to read them.

    An item has `img_path`, a unique relative `sample_name` and, as needed, `depth_path`,
    `seg_map_path` and keys of its own. The loading transforms call the `read_*` methods.

    Args:
        data_root: The folder as it was downloaded.
        split: One of `SPLITS`.
        depth_range: (min, max) in metres; depth outside it is invalid.
        name: Tells the sets of one test run apart.
        held_out: Where a set carves 'val' from its training frames, the sample names that make up
            'val'; 'train' is all the others. A resumed run keeps its split this way.
        **kwargs: As for MMEngine's `BaseDataset`: `pipeline`, `indices`, `metainfo`, ...
    """

    NAME: str
    LAYOUT: str  # completes "Expected ...", and says where the data comes from
    SPLITS: tuple[str, ...] = ('train', 'val', 'test')
    DEPTH_RANGE = (1e-3, float('inf'))
    kind = METRES

    def __init__(
        self,
        data_root: str,
        split: str = 'train',
        depth_range: Sequence[float] | None = None,
        name: str | None = None,
        held_out: Collection[str] | None = None,
        **kwargs: Any,
    ) -> None:
        check_choice('split', split, self.SPLITS)
        self.split = split
        self.depth_range = tuple(depth_range or self.DEPTH_RANGE)
        self.name = name or self.NAME
        self.held_out = None if held_out is None else frozenset(held_out)
        super().__init__(data_root=os.fspath(data_root), data_prefix={}, **kwargs)

    def list_items(self) -> list[Item]:
        raise NotImplementedError

    def sample_names(self) -> list[str]:
        return [self.get_data_info(index)['sample_name'] for index in range(len(self))]

    def hold_out(self, items: list[Item], groups: Sequence[str] | None = None) -> list[Item]:
        """This split's share of the training frames `items`; all of them for any other split."""
        if self.held_out is None or self.split not in ('train', 'val'):
            return hold_out(items, self.split, groups)
        wanted = self.split == 'val'
        return [item for item in items if (item['sample_name'] in self.held_out) == wanted]

    def read_photo(self, item: Item) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return read_photo(item['img_path'])

    def read_depth(self, item: Item) -> np.ndarray:
        """(H, W) float32 of this dataset's `kind`."""
        return read_depth_file(self.label_path(item, 'depth_path')) * np.float32(item['unit'])

    def read_classes(self, item: Item) -> np.ndarray:
        """(H, W) uint8 class numbers, 255 for void."""
        path = self.label_path(item, 'seg_map_path')
        return read_class_mask(path, len(self._metainfo['classes']), self._metainfo.get('palette'))

    def label_path(self, item: Item, key: str) -> str:
        if not item.get(key):
            label = 'depth' if key == 'depth_path' else 'class'
            raise InputError(f'{item["img_path"]} has no {label} label. Expected {self.LAYOUT}')
        return item[key]

    def path(self, *parts: str) -> str:
        """A path below the root. Lists often start their relative paths with a slash."""
        return '/'.join([self.data_root.rstrip('/'), *(p.strip('/') for p in parts if p)])

    def pair_up(self, photos: str, labels: str, suffixes: Sequence[str]) -> dict[str, str]:
        """{photo: label} by relative path without suffix. No file may be left over."""
        found = find_files(self.path(photos), PHOTO_SUFFIXES)
        candidates = find_files(self.path(labels), suffixes)
        photo_of, label_of = (
            _by_stem(found, self.path(photos)),
            _by_stem(candidates, self.path(labels)),
        )
        for folder, own, other, lack in (
            (photos, photo_of, label_of, f'label in {self.path(labels)}'),
            (labels, label_of, photo_of, f'photo in {self.path(photos)}'),
        ):
            if alone := [own[stem] for stem in own if stem not in other]:
                raise InputError(
                    f'{self.path(folder, alone[0])} has no {lack} ({len(alone)} such in all). '
                    f'Expected {self.LAYOUT}'
                )
        return {photo: self.path(labels, label_of[stem]) for stem, photo in photo_of.items()}

    def load_data_list(self) -> list[Item]:
        items = self.list_items() if os.path.isdir(self.data_root) else []
        if not items:
            raise InputError(
                f'No {self.split} data for {type(self).__name__} in '
                f'{os.path.abspath(self.data_root)}. Give its folder with --data-root. '
                f'Expected {self.LAYOUT}'
            )
        return items

    def prepare_data(self, idx: int) -> Any:
        return self.pipeline({**self.get_data_info(idx), 'source': self, 'dataset': self.name})


def _by_stem(names: Iterable[str], folder: str) -> dict[str, str]:
    stems: dict[str, str] = {}
    for name in names:
        if (twin := stems.setdefault(name.rpartition('.')[0], name)) != name:
            raise InputError(f'{folder} holds both {twin} and {name}; keep one of the two.')
    return stems


def scene_groups(names: Sequence[str]) -> list[str]:
    """A scene for each of the sorted file names, so that neighbouring frames stay together.

    A scene is a folder or, within one folder, a name without its frame number. Where all frames
    share that, it is a run of consecutive numbers, cut so that there are ten at least.
    """
    folders = [name.rpartition('/')[0] for name in names]
    if len(set(folders)) >= HOLD_OUT_EVERY:
        return folders
    matches = [_TRAILING_NUMBER.fullmatch(name.rpartition('.')[0]) for name in names]
    prefixes = [match[1] if match else name for match, name in zip(matches, names, strict=True)]
    if len(set(prefixes)) >= HOLD_OUT_EVERY:
        return prefixes
    frames = [(prefix, int(m[2]) if m else 0) for prefix, m in zip(prefixes, matches, strict=True)]
    longest = max(1, len(names) // HOLD_OUT_EVERY)
    run_of: dict[tuple[str, int], str] = {}
    lengths: Counter[str] = Counter()
    for prefix, number in sorted(frames):
        run = run_of.get((prefix, number - 1))
        if run is None or lengths[run] >= longest:
            run = f'{prefix}{number:012}'
        run_of[prefix, number] = run
        lengths[run] += 1
    return [run_of[frame] for frame in frames]


def hold_out(items: list[Item], split: str, groups: Sequence[str] | None = None) -> list[Item]:
    """Whole scenes up to a tenth of the items for 'val', the rest for 'train', else all items."""
    if split not in ('train', 'val'):
        return items
    groups = groups or scene_groups([item['sample_name'] for item in items])
    sizes = Counter(groups)
    held, seen, taken = set(), 0, 0
    for scene in sorted(sizes):
        seen += sizes[scene]
        if (taken + sizes[scene]) * HOLD_OUT_EVERY <= seen:
            held.add(scene)
            taken += sizes[scene]
    if not held and len(sizes) > 1:
        held.add(min(sizes, key=sizes.__getitem__))
    pairs = zip(items, groups, strict=True)
    return [item for item, group in pairs if (group in held) == (split == 'val')]
