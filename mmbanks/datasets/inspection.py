"""Looks at a dataset's files before a model does."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from mmseg.datasets import BaseSegDataset, CityscapesDataset

from mmbanks.datasets.base import DenseDataset
from mmbanks.datasets.loading import LoadClasses, LoadDepth, LoadPhoto, Results
from mmbanks.errors import InputError
from mmbanks.kinds import METRES

_SPOT_CHECKS = 16


@dataclass
class UnitEvidence:
    """Counts measured pixels, and those that the dataset's range keeps."""

    measured: int = 0
    kept: int = 0
    typical: float = 0.0

    def add(self, dataset: DenseDataset, results: Results) -> None:
        if dataset.kind != METRES or 'gt_depth_map' not in results:
            return
        raw = dataset.read_depth(results)
        # Renderers mark the sky with one huge value, and sensors their limit.
        measured = raw[(raw > 0) & (raw < raw.max(where=np.isfinite(raw), initial=0))]
        low, high = dataset.depth_range
        self.measured += measured.size
        self.kept += int(np.count_nonzero((measured > low) & (measured < high)))
        if measured.size:
            self.typical = float(np.median(measured))

    def check(self, dataset: DenseDataset) -> None:
        if self.kept < self.measured / 2:
            raise InputError(
                f'{dataset.data_root}: {1 - self.kept / self.measured:.0%} of the depth lies '
                f'outside depth_range={dataset.depth_range}; a typical value reads as '
                f'{self.typical:.4g} m. The unit is probably wrong. If not, widen depth_range.'
            )


def leaf_datasets(dataset: Any) -> list[Any]:
    """The datasets within any mixture or wrapper, whether built or still configs."""
    if hasattr(dataset, 'dataset'):
        return leaf_datasets(dataset.dataset)
    return [leaf for part in getattr(dataset, 'datasets', ()) for leaf in leaf_datasets(part)] or [
        dataset
    ]


def own_datasets(dataset: Any) -> list[DenseDataset]:
    return [leaf for leaf in leaf_datasets(dataset) if isinstance(leaf, DenseDataset)]


def load_unchanged(dataset: DenseDataset, index: int) -> Results:
    """The photo and the labels that the pipeline reads (all, without a pipeline), untransformed."""
    results = LoadPhoto()({**dataset.get_data_info(index), 'source': dataset})
    loaders = {'depth_path': LoadDepth(), 'seg_map_path': LoadClasses()}
    for transform in dataset.pipeline.transforms or [loaders[k] for k in loaders if results.get(k)]:
        if isinstance(transform, LoadDepth | LoadClasses):
            results = transform(results)
    return results


def spread_indices(length: int, count: int) -> list[int]:
    return np.unique(np.linspace(0, length - 1, min(count, length)).round().astype(int)).tolist()


def check_host_labels(dataset: Any) -> None:
    """The host's datasets list photos only, and would miss their labels in a worker."""
    for leaf in leaf_datasets(dataset):
        if not isinstance(leaf, BaseSegDataset) or not len(leaf):
            continue
        path = leaf.get_data_info(0).get('seg_map_path')
        if path and os.path.isfile(leaf.get_data_info(0)['img_path']) and not os.path.isfile(path):
            fix = "Check the dataset's data_prefix and seg_map_suffix."
            if type(leaf) is CityscapesDataset:
                fix = (
                    'Cityscapes comes without these files. Make them with the converter in '
                    "MMSegmentation's repository: python tools/dataset_converters/cityscapes.py "
                    f'{leaf.data_root}'
                )
            raise InputError(f'{path} is missing. {fix}')


def spot_check(dataset: Any) -> None:
    """Read a few samples of every set, so that a wrong unit or format is named before a run."""
    check_host_labels(dataset)
    for leaf in own_datasets(dataset):
        evidence = UnitEvidence()
        for index in spread_indices(len(leaf), _SPOT_CHECKS):
            evidence.add(leaf, load_unchanged(leaf, index))
        evidence.check(leaf)
