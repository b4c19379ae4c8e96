"""Scores any function from a photo to depth, with the metric of `mmbanks test`."""

from collections.abc import Callable

import numpy as np
import torch
from mmengine.logging import MMLogger

from mmbanks.datasets.base import DenseDataset
from mmbanks.datasets.inspection import load_unchanged
from mmbanks.evaluation.depth_metric import StreamingDepthMetric


def score(
    depth_of: Callable[[np.ndarray], np.ndarray], kind: str, dataset: DenseDataset, **protocol: str
) -> dict[str, float]:
    """`depth_of` takes (H, W, 3) RGB to (H, W). `protocol` is the metric's `align` and `crop`."""
    MMLogger.get_current_instance().setLevel('ERROR')
    metric = StreamingDepthMetric(**protocol)
    for index in range(len(dataset)):
        sample = load_unchanged(dataset, index)
        maps = dict(
            pred_depth_map=depth_of(np.ascontiguousarray(sample['img'][..., ::-1])),
            gt_depth_map=sample['gt_depth_map'],
        )
        packed = {key: dict(data=torch.from_numpy(values)[None]) for key, values in maps.items()}
        metric.process(None, [{**sample, **packed, 'pred_kind': kind}])
    return metric.evaluate(len(dataset))
