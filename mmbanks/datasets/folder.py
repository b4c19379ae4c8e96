"""A user's own photos and labels."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.drawing.pictures import distinct_colours
from mmbanks.errors import InputError
from mmbanks.io.class_masks import MASK_SUFFIXES, read_binary_mask
from mmbanks.io.depth_files import DEPTH_SUFFIXES, read_png16_record
from mmbanks.io.lists import read_list
from mmbanks.kinds import DEPTH_KINDS, METRES, RELATIVE, VOID

UNITS = {'m': 1.0, 'cm': 1e-2, 'mm': 1e-3, RELATIVE: 1.0}


@DATASETS.register_module()
class FolderDataset(DenseDataset):
    """Labels matched to photos by name, or by a list.

    Args:
        images, depths, masks: Folders below `data_root`. Give `masks` to read classes.
        pairs: In place of the folders, a list of `photo,depth` lines (`photo,mask` without a
            `unit`; `photo,depth,mask` with both a `unit` and `classes`).
        unit: 'm', 'cm', 'mm', the metres that one stored step stands for, or
            'relative_inverse_depth'. Needed to read depth.
        classes, palette: The class names, and an RGB colour for each.
        binary_masks: Read black as class 0 and all else as class 1.
        split: 'train' and 'val' divide the items by scene; 'all' keeps every one.
    """

    NAME = 'folder'
    SPLITS = ('train', 'val', 'all')
    DEPTH_RANGE = (0.01, 200.0)
    LAYOUT = """images/NAME.jpg with depths/NAME.png (or .tif, .npy, .pfm, .exr, .h5) or
masks/NAME.png, or a list of photo,label lines given as `pairs`; see docs/data.md."""

    def __init__(
        self,
        data_root: str,
        images: str = 'images',
        depths: str = 'depths',
        masks: str = 'masks',
        pairs: str | None = None,
        unit: str | float | None = None,
        classes: Sequence[str] | None = None,
        palette: Sequence[Sequence[int]] | None = None,
        binary_masks: bool = False,
        **kwargs: Any,
    ) -> None:
        known_unit = unit in UNITS or (isinstance(unit, int | float) and unit > 0)
        if not known_unit and (unit is not None or not classes):
            raise InputError(
                f"State the unit of the depth files: unit='m', 'cm', 'mm', '{RELATIVE}' or metres "
                f'per stored step, such as 1 / 256 (now {unit!r}). For masks alone, give classes.'
            )
        if classes and (len(classes) > VOID or len(palette or classes) != len(classes)):
            raise InputError(f'Give at most {VOID} classes, and one palette colour for each.')
        self.images, self.pairs, self.binary_masks = images, pairs, binary_masks
        self.unit = UNITS[unit] if isinstance(unit, str) else unit
        self.kind = RELATIVE if unit == RELATIVE else METRES
        self.labels: dict[str, tuple[str, Sequence[str]]] = {}
        if unit:
            self.labels['depth_path'] = depths, DEPTH_SUFFIXES
        if classes:
            self.labels['seg_map_path'] = masks, MASK_SUFFIXES
            colours = palette or distinct_colours(len(classes))
            kwargs['metainfo'] = dict(classes=tuple(classes), palette=colours)
        super().__init__(data_root, **kwargs)

    def list_items(self) -> list[Item]:
        return self.hold_out(self._listed(self.pairs) if self.pairs else self._matched())

    def _matched(self) -> list[Item]:
        found = {key: self.pair_up(self.images, *where) for key, where in self.labels.items()}
        return [
            dict(sample_name=photo, img_path=self.path(self.images, photo))
            | {key: paths[photo] for key, paths in found.items()}
            for photo in next(iter(found.values()))
        ]

    def _listed(self, pairs: str) -> list[Item]:
        keys = 'img_path', *self.labels
        rows = read_list(os.path.join(self.data_root, pairs), len(keys))
        return [
            dict(zip(keys, map(self._resolve, row), strict=True), sample_name=row[0])
            for row in sorted(rows)
        ]

    def _resolve(self, listed: str) -> str:
        absolute = os.path.isabs(listed) and not os.path.exists(self.path(listed))
        return listed if absolute else self.path(listed)

    def read_depth(self, item: Item) -> np.ndarray:
        # Our own 16-bit files say what they hold, and each has its own scale.
        record = read_png16_record(self.label_path(item, 'depth_path'))
        if record and record['kind'] != self.kind:
            held = record['kind'] if record['kind'] in DEPTH_KINDS else 'something else'
            raise InputError(f'{item["depth_path"]} holds {held}, but the unit says {self.kind}.')
        return super().read_depth({**item, 'unit': record['scale'] if record else self.unit})

    def read_classes(self, item: Item) -> np.ndarray:
        if self.binary_masks:
            return read_binary_mask(self.label_path(item, 'seg_map_path'))
        return super().read_classes(item)
