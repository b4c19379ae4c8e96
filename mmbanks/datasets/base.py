"""What all of our datasets share."""

import logging
import os
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmbanks.datasets.pairing import Files
from mmbanks.datasets.splits import copies_of, one_stretch, whole_scenes
from mmbanks.errors import InputError, check_choice
from mmbanks.io.class_masks import ClassCoding
from mmbanks.io.depth_coding import DepthCoding
from mmbanks.io.media import MEDIA_SUFFIXES
from mmbanks.io.photos import PHOTO_SUFFIXES, read_photo
from mmbanks.kinds import METRES

Item = dict[str, Any]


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

    def hold_out(self, items: list[Item], scenes: Sequence[str] | None = None) -> list[Item]:
        """This split's share of the training frames `items`; all of them for any other split.

        Args:
            scenes: Each item's scene, where the set's layout tells it.
        """
        if self.split not in ('train', 'val') or not items:
            return items
        names = [item['sample_name'] for item in items]
        if self.held_out is not None:
            held = [name in self.held_out for name in names]
        else:
            held = whole_scenes(scenes) if scenes else one_stretch(names)
        wanted = self.split == 'val'
        if share := [item for item, own in zip(items, held, strict=True) if own == wanted]:
            return share if wanted or scenes else _without_copies(share, items, held)
        if self.held_out is not None:
            raise InputError(
                f'The {self.split} frames of this run are no longer in {self.data_root}. Put '
                'them back, or start a new run.'
            )
        raise InputError(
            f'{self.data_root} holds only one {"image" if len(items) == 1 else "scene"}, so none '
            "can be set aside for validation. Add more, or give a validation set with split='all'."
        )

    def read_photo(self, item: Item) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return read_photo(item['img_path'])

    def read_depth(self, item: Item) -> np.ndarray:
        """(H, W) float32 of this dataset's `kind`."""
        return DepthCoding(item['unit'], self.kind).read(self.label_path(item, 'depth_path'))

    def read_classes(self, item: Item) -> np.ndarray:
        """(H, W) uint8 class numbers, 255 for void."""
        path = self.label_path(item, 'seg_map_path')
        return self.class_coding.read(path)

    @cached_property
    def class_coding(self) -> ClassCoding:
        return ClassCoding(len(self._metainfo['classes']))

    def label_path(self, item: Item, key: str) -> str:
        if not item.get(key):
            label = 'depth' if key == 'depth_path' else 'class'
            raise InputError(f'{item["img_path"]} has no {label} label. Expected {self.LAYOUT}')
        return item[key]

    def path(self, *parts: str) -> str:
        """A path below the root. Lists often start their relative paths with a slash."""
        return '/'.join([self.data_root.rstrip('/'), *(p.strip('/') for p in parts if p)])

    def find_photos(self, place: str) -> Files:
        """The photos in a folder. Other media there are named in a warning."""
        files = Files.find('images', place, MEDIA_SUFFIXES)
        if skipped := [name for name in files.names if not name.lower().endswith(PHOTO_SUFFIXES)]:
            self.warn_skipped(files, skipped, 'convert them to JPEG or PNG to use them')
            files.names = [name for name in files.names if name.lower().endswith(PHOTO_SUFFIXES)]
        return files

    def warn_skipped(self, files: Files, names: Sequence[str], reason: str) -> None:
        shown = ', '.join(names[:5]) + (', ...' if names[5:] else '')
        message = f'Skipped {len(names)} file(s) in {files.folder} ({shown}): {reason}.'
        print_log(message, 'current', logging.WARNING)

    def load_data_list(self) -> list[Item]:
        items = self.list_items()
        if not items:
            raise InputError(
                f'No {self.split} data for {type(self).__name__} in '
                f'{os.path.abspath(self.data_root)}. Give its folder with --data-root. '
                f'Expected {self.LAYOUT}'
            )
        return items

    def prepare_data(self, idx: int) -> Any:
        return self.pipeline({**self.get_data_info(idx), 'source': self, 'dataset': self.name})


def _without_copies(training: list[Item], items: list[Item], held: list[bool]) -> list[Item]:
    """Leave out photos that validation holds under another name, unless that leaves none."""
    validation = [item.get('img_path', '') for item in compress(items, held)]
    copies = copies_of(validation, [item.get('img_path', '') for item in training])
    return [item for item in training if item.get('img_path') not in copies] or training
