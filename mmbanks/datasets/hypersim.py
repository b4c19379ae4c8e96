"""Hypersim (Roberts et al., 2021) in its native layout."""

import os
from functools import lru_cache

import numpy as np
from mmengine.logging import print_log
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.errors import InputError, reading
from mmbanks.io.depth_coding import DepthCoding
from mmbanks.io.lists import read_table

_SPLIT_TABLE = 'metadata_images_split_scene_v1.csv'
_CAMERA_TABLE = 'metadata_camera_parameters.csv'

Camera = tuple[float, ...]  # M_cam_from_uv, row by row


@DATASETS.register_module()
class HypersimDataset(DenseDataset):
    """The frames of an official split that are on disk; 'all' takes every split."""

    NAME = 'hypersim'
    SPLITS = ('train', 'val', 'test', 'all')
    DEPTH_RANGE = (1e-3, 80.0)
    LAYOUT = f"""{_SPLIT_TABLE} and {_CAMERA_TABLE} beside
  ai_VVV_NNN/images/scene_cam_XX_final_preview/frame.IIII.tonemap.jpg
  ai_VVV_NNN/images/scene_cam_XX_geometry_hdf5/frame.IIII.depth_meters.hdf5
The data and both tables come from https://github.com/apple/ml-hypersim; see docs/data.md."""

    def list_items(self) -> list[Item]:
        if not all(os.path.isfile(self.path(table)) for table in (_SPLIT_TABLE, _CAMERA_TABLE)):
            return []
        cameras = self._cameras()
        frames = self._frames()
        items = []
        for scene, camera, frame in frames:
            start = f'{scene}/images/scene_{camera}'
            photo = f'{start}_final_preview/frame.{frame:04}.tonemap.jpg'
            depth = self.path(f'{start}_geometry_hdf5/frame.{frame:04}.depth_meters.hdf5')
            if not (os.path.isfile(self.path(photo)) and os.path.isfile(depth)):
                continue
            if scene not in cameras:
                raise InputError(f'{self.path(_CAMERA_TABLE)} has no row for {scene}.')
            item = dict(sample_name=photo, img_path=self.path(photo), depth_path=depth)
            items.append({**item, 'camera': cameras[scene]})
        if 0 < len(items) < len(frames):
            print_log(
                f'Hypersim {self.split}: {len(items)} of {len(frames)} frames are on disk.',
                'current',
            )
        return items

    def _cameras(self) -> dict[str, Camera]:
        keys = [f'M_cam_from_uv_{row}{column}' for row in range(3) for column in range(3)]
        with reading(path := self.path(_CAMERA_TABLE), 'the cameras'):
            return {
                scene: tuple(float(number.replace(',', '.')) for number in numbers)
                for scene, *numbers in read_table(path, ['scene_name', *keys])
            }

    def _frames(self) -> list[tuple[str, str, int]]:
        splits = self.SPLITS if self.split == 'all' else [self.split]
        columns = 'scene_name', 'camera_name', 'frame_id', 'split_partition_name'
        with reading(path := self.path(_SPLIT_TABLE), 'the frames'):
            return [
                (scene, camera, int(float(frame)))
                for scene, camera, frame, split in read_table(path, columns)
                if split.lower() in splits
            ]

    def read_depth(self, item: Item) -> np.ndarray:
        distance = DepthCoding().read(item['depth_path'])
        return distance * depth_per_distance(item['camera'], *distance.shape)


@lru_cache(maxsize=4)
def depth_per_distance(camera: Camera, height: int, width: int) -> np.ndarray:
    """(H, W) factors that turn distance along each ray into depth along the camera's axis."""
    u = (2 * np.arange(width, dtype=np.float32) + 1) / width - 1
    v = 1 - (2 * np.arange(height, dtype=np.float32)[:, None] + 1) / height
    x, y, z = (a * u + (b * v + c) for a, b, c in np.reshape(camera, (3, 3)).tolist())
    return -z / np.sqrt(x * x + y * y + z * z)
