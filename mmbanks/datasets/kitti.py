"""KITTI (Geiger et al., 2013) with the annotated depth maps and Eigen's split."""

import os

from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.io.lists import read_list


@DATASETS.register_module()
class KITTIDataset(DenseDataset):
    """'train' and 'val' divide Eigen's training list by drive."""

    NAME = 'kitti'
    DEPTH_RANGE = (1e-3, 80.0)
    LAYOUT = """eigen_train_files_with_gt.txt and eigen_test_files_with_gt.txt beside
  DATE/DRIVE_sync/image_02/data/N.png
  [data_depth_annotated/][train/ or val/]DRIVE_sync/proj_depth/groundtruth/image_02/N.png
The data comes from https://www.cvlibs.net/datasets/kitti and the lists from
https://github.com/cleinc/bts; see docs/data.md."""

    def list_items(self) -> list[Item]:
        part = 'test' if self.split == 'test' else 'train'
        listing = self.path(f'eigen_{part}_files_with_gt.txt')
        if not os.path.isfile(listing):
            return []
        items: list[Item] = [
            dict(
                sample_name=photo,
                img_path=self.path(photo),
                depth_path=self._find(depth),
                unit=1 / 256,
            )
            for photo, depth in sorted(read_list(listing, 2))
            if not depth.startswith('None')
        ]
        drives = [item['sample_name'].partition('/image_0')[0] for item in items]
        return self.hold_out(items, drives)

    def _find(self, depth: str) -> str:
        """The depth archive has its own train and val folders, which cut across Eigen's split."""
        places = [
            self.path(archive, part, depth)
            for archive in ('', 'data_depth_annotated')
            for part in ('', 'train', 'val')
        ]
        return next(filter(os.path.isfile, places), places[0])
