"""Transforms that read a sample and pack it for the model. Images are BGR, as the host's are."""

from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.datasets.transforms import PackSegInputs
from mmseg.registry import TRANSFORMS

from mmbanks.errors import InputError
from mmbanks.io.photos import read_photo
from mmbanks.io.resizing import resize_label
from mmbanks.kinds import METRES, RELATIVE

Results = dict[str, Any]


@TRANSFORMS.register_module()
class LoadPhoto(BaseTransform):
    """Reads the upright photo."""

    def transform(self, results: Results) -> Results:
        source = results.get('source')
        photo = read_photo(results['img_path']) if source is None else source.read_photo(results)
        results['img'] = cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)
        results['img_shape'] = results['ori_shape'] = photo.shape[:2]
        return results


def _add_label(results: Results, key: str, label: np.ndarray, path_key: str) -> None:
    if label.shape != tuple(results['ori_shape']):
        raise InputError(
            f'{results.get(path_key)} is {label.shape} but its photo {results["img_path"]} is '
            f'{results["ori_shape"]}. A mask must have the size of the upright photo, and '
            'depth its proportions.'
        )
    results[key] = label
    results.setdefault('seg_fields', []).append(key)


def _fit_to_photo(depth: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Depth sensors have fewer pixels than cameras. Other proportions mean another view."""
    height = shape[0] * depth.shape[1] / shape[1]
    same_view = abs(depth.shape[0] - height) <= max(0.5, 0.01 * height)
    return resize_label(depth, shape) if same_view and depth.shape != tuple(shape) else depth


@TRANSFORMS.register_module()
class LoadDepth(BaseTransform):
    """Reads `gt_depth_map`, NaN where invalid. Does nothing for a photo outside any dataset."""

    def transform(self, results: Results) -> Results:
        if (source := results.get('source')) is None:
            return results
        depth = _fit_to_photo(source.read_depth(results), results['ori_shape'])
        if source.kind == METRES:
            low, high = results['depth_range'] = source.depth_range
            valid = (depth > low) & (depth < high)
        else:
            valid = (depth >= 0) & (depth < np.inf)  # here 0 is the sky, not a hole
        _add_label(results, 'gt_depth_map', np.where(valid, depth, np.float32('nan')), 'depth_path')
        results['depth_kind'] = source.kind
        return results


@TRANSFORMS.register_module()
class LoadClasses(BaseTransform):
    """Reads `gt_seg_map`. Does nothing for a photo outside any dataset."""

    def transform(self, results: Results) -> Results:
        if (source := results.get('source')) is not None:
            _add_label(results, 'gt_seg_map', source.read_classes(results), 'seg_map_path')
        return results


@TRANSFORMS.register_module()
class ToRelativeInverseDepth(BaseTransform):
    """Makes the label inverse depth divided by its largest value in the image: 0 to 1."""

    def transform(self, results: Results) -> Results:
        if 'gt_depth_map' in results:
            label = results['gt_depth_map']
            inverse = 1 / label if results['depth_kind'] == METRES else label
            results['gt_depth_map'] = inverse / (np.fmax.reduce(inverse, axis=None, initial=0) or 1)
            results.update(depth_kind=RELATIVE, depth_range=(-np.inf, 1.001))
        return results


@TRANSFORMS.register_module()
class PackInputs(PackSegInputs):
    """`PackSegInputs` that keeps what the labels mean and where they come from."""

    def __init__(self) -> None:
        super().__init__()
        own = 'depth_kind', 'depth_range', 'dataset', 'sample_name'
        self.meta_keys = (*self.meta_keys, *own)  # type: ignore[has-type]

    def transform(self, results: Results) -> Results:
        if 'depth_range' in results:
            # The host's RandomRotate fills corners with 255, which must not read as metres.
            depth = results['gt_depth_map']
            results['gt_depth_map'] = np.where(
                depth < results['depth_range'][1], depth, np.float32('nan')
            )
        return super().transform(results)
