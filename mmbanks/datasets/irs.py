"""IRS (Wang et al., 2021): the left views, with depth from their disparity."""

import os

import numpy as np
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.io.depth_coding import DepthCoding
from mmbanks.io.lists import read_list

FOCAL_TIMES_BASELINE = 480 * 0.1  # pixels x metres


@DATASETS.register_module()
class IRSDataset(DenseDataset):
    """'train' and 'val' divide the official training list by scene."""

    NAME = 'irs'
    DEPTH_RANGE = (1e-3, 80.0)
    LAYOUT = """irs_train.list and irs_test.list beside
  {Home,Office,Restaurant,Store}/SCENE/l_N.png and d_N.exr
The data and the lists come from https://github.com/HKBU-HPML/IRS; see docs/data.md."""

    def list_items(self) -> list[Item]:
        listing = self.path('irs_test.list' if self.split == 'test' else 'irs_train.list')
        if not os.path.isfile(listing):
            return []
        folder = 'IRSDataset' if os.path.isdir(self.path('IRSDataset')) else ''
        rows = ([f.removeprefix('IRSDataset/') for f in row] for row in read_list(listing, 3))
        items = [
            dict(
                sample_name=left,
                img_path=self.path(folder, left),
                depth_path=self.path(folder, disparity),
            )
            for left, _, disparity in sorted(rows)
        ]
        return self.hold_out(items)

    def read_depth(self, item: Item) -> np.ndarray:
        return DepthCoding(FOCAL_TIMES_BASELINE, encoding='disparity').read(item['depth_path'])
