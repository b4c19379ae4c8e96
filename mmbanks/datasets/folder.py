"""A user's own photos and labels."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.datasets.pairing import ROLE_WORDS, Files, UnpairedError, pair_by_name
from mmbanks.datasets.timestamps import pair_by_time
from mmbanks.drawing.pictures import distinct_colours
from mmbanks.errors import InputError
from mmbanks.io.class_masks import MASK_SUFFIXES, ClassCoding, Void
from mmbanks.io.depth_coding import DEPTH_SUFFIXES, DepthCoding
from mmbanks.io.lists import read_list
from mmbanks.kinds import METRES, RELATIVE, VOID

UNITS = {'m': 1.0, 'cm': 1e-2, 'mm': 1e-3, RELATIVE: 1.0}
_VOID_NAMES = 'void', 'unlabelled', 'unlabeled', 'ignore'


@DATASETS.register_module()
class FolderDataset(DenseDataset):
    """Labels matched to photos by name, by a tag such as `_mask`, by time, or by a list.

    Args:
        images, depths, masks: Folders, absolute or below `data_root`; they may be one folder.
            Each may end in a pattern for file names, such as `all/*_mask.png`.
        pairs: In place of the folders, a list of `photo,depth` lines (`photo,mask` without a
            `unit`; `photo,depth,mask` with both a `unit` and `classes`), or TUM's associations.
        unit: 'm', 'cm', 'mm', the metres that one stored step stands for, or
            'relative_inverse_depth'. Needed to read depth.
        classes: The class names. Needed to read masks.
        palette: An RGB colour for each class, by which colour masks are read.
        binary_masks: Read black as class 0 and all else as class 1.
        void: The numbers or colours of unlabelled pixels, besides 255. The classes take the
            other numbers from 0 up.
        encoding: One or several of `depth_coding.ENCODINGS`.
        max_time_gap: The seconds by which a label paired by time may miss its photo.
        split: 'train' and 'val' divide the items; 'all' keeps every one.
    """

    NAME = 'folder'
    SPLITS = ('train', 'val', 'all')
    DEPTH_RANGE = (0.01, 200.0)
    LAYOUT = """images/NAME.jpg with depths/NAME.png or masks/NAME.png. Name other folders with
images=, depths= and masks=, or a list of photo,label lines with pairs=; see docs/data.md."""

    def __init__(
        self,
        data_root: str = '.',
        images: str = 'images',
        depths: str = 'depths',
        masks: str = 'masks',
        pairs: str | None = None,
        unit: str | float | None = None,
        classes: Sequence[str] | None = None,
        palette: Sequence[Sequence[int]] | None = None,
        binary_masks: bool = False,
        void: Void = None,
        encoding: str | Sequence[str] | None = None,
        max_time_gap: float = 0.02,
        **kwargs: Any,
    ) -> None:
        known_unit = unit in UNITS or (isinstance(unit, int | float) and unit > 0)
        if not known_unit and (unit is not None or not classes):
            raise InputError(
                f"State the unit of the depth files: unit='m', 'cm', 'mm', '{RELATIVE}' or metres "
                f'per stored step, such as 1 / 256 (now {unit!r}). For masks alone, give classes.'
            )
        self.images, self.pairs, self.max_time_gap = images, pairs, max_time_gap
        self.kind = RELATIVE if unit == RELATIVE else METRES
        self.labels: dict[str, tuple[str, str, Sequence[str]]] = {}
        if unit:
            self.labels['depth_path'] = 'depths', depths, DEPTH_SUFFIXES
            step = UNITS[unit] if isinstance(unit, str) else unit
            farthest = (kwargs.get('depth_range') or self.DEPTH_RANGE)[1]
            self.depth_coding = DepthCoding(step, self.kind, encoding, close_up=farthest <= 1)
        if classes:
            self.labels['seg_map_path'] = 'masks', masks, MASK_SUFFIXES
            self.class_coding = ClassCoding(len(classes), palette, void, binary_masks)
            _check_classes(classes, palette, self.class_coding.void_numbers)
            colours = palette or distinct_colours(len(classes))
            kwargs['metainfo'] = dict(classes=tuple(classes), palette=colours)
        super().__init__(data_root, **kwargs)

    def list_items(self) -> list[Item]:
        return self.hold_out(self._listed(self.pairs) if self.pairs else self._matched())

    def _matched(self) -> list[Item]:
        labels = {
            key: Files.find(option, self._resolve(place), suffixes)
            for key, (option, place, suffixes) in self.labels.items()
        }
        photos = self.find_photos(self._resolve(self.images))
        for files in labels.values():
            photos = photos.without(files)
        if not photos.names:
            return []
        found = {key: self._pair(photos, files.without(photos)) for key, files in labels.items()}
        return [
            dict(sample_name=photo, img_path=photos.path(photo))
            | {key: labels[key].path(pairs[photo]) for key, pairs in found.items()}
            for photo in photos.names
            if all(photo in pairs for pairs in found.values())
        ]

    def _pair(self, photos: Files, labels: Files) -> dict[str, str]:
        if not labels.names:
            raise InputError(
                f'{photos.path(photos.names[0])} has no label: {labels.folder} holds none. Give '
                f'their folder with {labels.option}=. Expected {self.LAYOUT}'
            )
        try:
            return pair_by_name(photos, labels)
        except UnpairedError:
            if (pairs := pair_by_time(photos, labels, self.max_time_gap)) is None:
                raise
        if not photos.shares_folder(labels) and len(pairs) < len(photos.names):
            left = [name for name in photos.names if name not in pairs]
            self.warn_skipped(photos, left, f'no label lies within {self.max_time_gap} s')
        return pairs

    def _listed(self, pairs: str) -> list[Item]:
        keys = 'img_path', *self.labels
        rows = sorted(read_list(path := os.path.join(self.data_root, pairs), len(keys)))
        if rows and _is_swapped(*rows[0][:2]):
            raise InputError(
                f'{path} seems to list the label {rows[0][0]} first. Put photos first.'
            )
        return [
            dict(zip(keys, map(self._resolve, row), strict=True), sample_name=row[0])
            for row in rows
        ]

    def _resolve(self, place: str) -> str:
        place = os.fspath(place)
        absolute = os.path.isabs(place) and not os.path.exists(self.path(place))
        return place if absolute else self.path(place)

    def read_depth(self, item: Item) -> np.ndarray:
        path = self.label_path(item, 'depth_path')  # names a set that has no depth_coding
        return self.depth_coding.read(path)


def _is_swapped(photo: str, label: str) -> bool:
    def more(role: str) -> int:
        return len(ROLE_WORDS[role].findall(photo)) - len(ROLE_WORDS[role].findall(label))

    return more('images') < 0 < more('depths') + more('masks')


def _check_classes(
    classes: Sequence[str], palette: Sequence[Sequence[int]] | None, void: Sequence[int]
) -> None:
    if len(classes) > VOID or len(palette or classes) != len(classes):
        raise InputError(f'Give at most {VOID} classes, and one palette colour for each.')
    for number, name in enumerate(classes):
        if number in void and str(name).lower() in _VOID_NAMES:
            raise InputError(f'void={number} is no class, so leave {name!r} out of the classes.')
