"""NYU Depth V2 (Silberman et al., 2012) in four layouts, with Gupta et al.'s 40 classes."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset, Item
from mmbanks.datasets.pairing import Files, pair_by_name
from mmbanks.datasets.splits import HOLD_OUT_EVERY
from mmbanks.drawing.pictures import distinct_colours
from mmbanks.errors import InputError, reading
from mmbanks.io.files import find_files
from mmbanks.io.lists import read_list
from mmbanks.kinds import VOID

CLASSES = (
    'wall', 'floor', 'cabinet', 'bed', 'chair', 'sofa', 'table', 'door', 'window', 'bookshelf',
    'picture', 'counter', 'blinds', 'desk', 'shelves', 'curtain', 'dresser', 'pillow', 'mirror',
    'floor mat', 'clothes', 'ceiling', 'books', 'refrigerator', 'television', 'paper', 'towel',
    'shower curtain', 'box', 'whiteboard', 'person', 'night stand', 'toilet', 'sink', 'lamp',
    'bathtub', 'bag', 'otherstructure', 'otherfurniture', 'otherprop',
)  # fmt: skip

_MAT = 'nyu_depth_v2_labeled.mat'
_MILLIMETRE = 1e-3
_TRAILING_NUMBER = re.compile(r'(.*?)(\d+)\D*')


@DATASETS.register_module()
class NYUv2Dataset(DenseDataset):
    """'train' and 'val' divide the official training frames by scene; 'test' is official."""

    NAME = 'nyu'
    DEPTH_RANGE = (1e-3, 10.0)
    METAINFO = dict(classes=CLASSES, palette=distinct_colours(len(CLASSES)))  # noqa: RUF012
    LAYOUT = f"""one of:
  MMSegmentation  images/{{train,test}}/NAME.jpg, annotations/{{train,test}}/NAME.png in millimetres
                  and, for classes, labels40/{{train,test}}/NAME.png
  BTS             sync/SCENE/rgb_N.jpg beside sync_depth_N.png; the same in official_splits/test/
  official        {_MAT}, splits.mat and, for classes, classMapping40.mat
  DenseDepth      nyu2_train.csv, nyu2_test.csv and the folders that they list
The data comes from https://cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html; see docs/data.md."""

    def list_items(self) -> list[Item]:
        part = 'test' if self.split == 'test' else 'train'
        for layout in (self._mmseg, self._bts, self._official, self._densedepth):
            if items := layout(part):
                return self.hold_out(items, _rooms(items))
        return []

    def _mmseg(self, part: str) -> list[Item]:
        photos = self.find_photos(self.path('images', part))

        def labels(option: str, folder: str) -> dict[str, str]:
            files = Files.find(option, self.path(folder, part), ['.png'])
            return {photo: files.path(name) for photo, name in pair_by_name(photos, files).items()}

        pairs = labels('depths', 'annotations')
        has_classes = os.path.isdir(self.path('labels40', part))
        classes = labels('masks', 'labels40') if has_classes else {}
        return [
            dict(
                sample_name=photo,
                img_path=self.path('images', part, photo),
                depth_path=depth,
                unit=_MILLIMETRE,
                seg_map_path=classes.get(photo),
            )
            for photo, depth in pairs.items()
        ]

    def _bts(self, part: str) -> list[Item]:
        folders = ['official_splits/test'] if part == 'test' else ['sync', 'official_splits/train']
        folder = next((f for f in folders if os.path.isdir(self.path(f))), folders[0])
        return [
            dict(
                sample_name=photo,
                img_path=self.path(folder, photo),
                depth_path=self.path(folder, depth),
                unit=_MILLIMETRE,
            )
            for photo in find_files(self.path(folder), ['.jpg'])
            if (depth := re.sub(r'rgb_(\d+)\.\w+$', r'sync_depth_\1.png', photo)) != photo
        ]

    def _official(self, part: str) -> list[Item]:
        if not os.path.isfile(self.path(_MAT)):
            return []
        frames = _mat_vector(self.path('splits.mat'), f'{part}Ndxs') - 1
        return [
            dict(sample_name=f'nyu_{frame:05}.jpg', img_path=self.path(_MAT), frame=frame)
            for frame in frames.tolist()
        ]

    def _densedepth(self, part: str) -> list[Item]:
        name = f'nyu2_{part}.csv'
        folder = next((f for f in ('', 'data') if os.path.isfile(self.path(f, name))), None)
        if folder is None:
            return []
        rows = (
            [field.removeprefix('data/') for field in row]
            for row in read_list(self.path(folder, name), 2)
        )
        return [
            dict(
                sample_name=photo,
                img_path=self.path(folder, photo),
                depth_path=self.path(folder, depth),
                unit=_MILLIMETRE if part == 'test' else 10 / 255,
            )
            for photo, depth in sorted(rows)
        ]

    def read_photo(self, item: Item) -> np.ndarray:
        return _mat_frame(item, 'images') if 'frame' in item else super().read_photo(item)

    def read_depth(self, item: Item) -> np.ndarray:
        if 'frame' not in item:
            return super().read_depth(item)
        return _mat_frame(item, 'rawDepths').astype(np.float32)

    def read_classes(self, item: Item) -> np.ndarray:
        if 'frame' not in item:
            return super().read_classes(item)
        to_40 = _mat_vector(self.path('classMapping40.mat'), 'mapClass') - 1
        return np.concatenate([[VOID], to_40]).astype(np.uint8)[_mat_frame(item, 'labels')]


def _rooms(items: Sequence[Item]) -> list[str]:
    """kitchen_0028a and kitchen_0028b are two recordings of one room."""
    scenes = _scenes([item['sample_name'] for item in items])
    return [re.sub(r'(_\d{4})[a-z](_|_out)?$', r'\1\2', scene) for scene in scenes]


def _scenes(names: Sequence[str]) -> list[str]:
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


@cache
def _mat_vector(path: str, key: str) -> np.ndarray:
    from scipy.io import loadmat

    if not os.path.isfile(path):
        raise InputError(f'{path} is missing; it belongs beside {_MAT}. See docs/data.md.')
    with reading(path, key):
        return loadmat(path)[key].ravel().astype(int)


def _mat_frame(item: Item, key: str) -> np.ndarray:
    import h5py

    with reading(item['img_path'], key), h5py.File(item['img_path'], 'r') as file:
        return np.ascontiguousarray(file[key][item['frame']].T)  # MATLAB's axes run backwards
