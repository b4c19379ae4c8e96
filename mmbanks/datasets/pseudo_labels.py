"""Photos with the model-made labels of `mmbanks label`."""

from pathlib import Path
from typing import Any

import numpy as np
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.errors import InputError
from mmbanks.io import label_store
from mmbanks.io.depth_files import read_png16
from mmbanks.io.files import find_files, sha256_of
from mmbanks.kinds import RELATIVE


@DATASETS.register_module()
class PseudoLabelDataset(DenseDataset):
    """The photos below `data_root`/`images` that have a label in `labels`.

    Args:
        images: The folder that was labelled, or the one that a labelled list's paths start from.
        labels: The output folder of `mmbanks label`, below `data_root` or absolute.
        split: 'train' and 'val' divide the photos by scene; 'all' keeps every one.
    """

    NAME = 'pseudo'
    SPLITS = ('train', 'val', 'all')
    kind = RELATIVE

    def __init__(self, data_root: str, images: str, labels: str, **kwargs: Any) -> None:
        self.images = str(Path(data_root, images))
        self.labels = str(Path(data_root, labels))
        self.LAYOUT = f'the labels that this writes: mmbanks label {self.images} -o {self.labels}'
        super().__init__(data_root, **kwargs)

    def list_items(self) -> list[Item]:
        if label_store.read_manifest(self.labels) is None:
            return []
        labels = find_files(self.labels, [label_store.SUFFIX])
        items = [dict(sample_name=label.removesuffix(label_store.SUFFIX)) for label in labels]
        return self.hold_out(items)

    def get_data_info(self, idx: int) -> Item:
        # Made on demand, to keep a million-item list small.
        item = super().get_data_info(idx)
        item['img_path'] = f'{self.images}/{item["sample_name"]}'
        item['depth_path'] = f'{self.labels}/{item["sample_name"]}{label_store.SUFFIX}'
        return item

    def read_depth(self, item: Item) -> np.ndarray:
        inverse_depth, record = read_png16(item['depth_path'])
        if record.get(label_store.PHOTO_KEY) not in (None, sha256_of(item['img_path'])):
            raise InputError(
                f'{item["img_path"]} has changed since it was labelled. Expected {self.LAYOUT}'
            )
        return inverse_depth
