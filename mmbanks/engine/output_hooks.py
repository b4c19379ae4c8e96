"""Pictures and files of what a model predicts during validation and testing."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.evaluation import CityscapesMetric
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample
from PIL import Image

from mmbanks.datasets.inspection import leaf_datasets, spread_indices
from mmbanks.drawing.pictures import class_comparison_picture, comparison_picture
from mmbanks.evaluation.alignment import align
from mmbanks.inference.output_folder import remove_stale, save_prediction
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.writers import DEPTH_FORMATS
from mmbanks.io.files import atomic_path
from mmbanks.io.resizing import resize_label
from mmbanks.kinds import METRES
from mmbanks.weights.sources import identify

Samples = Sequence[SegDataSample]


def _relative_name(sample: SegDataSample) -> str:
    """Unique within a test run, and never above the folder that it is joined to."""
    path = PureWindowsPath(sample.get('sample_name') or sample.img_path)  # reads both slashes
    parts = (part for part in path.parts if part not in (path.anchor, '..'))
    return '/'.join([sample.get('dataset', 'test'), *parts])


def _mask_names(dataset: Any) -> dict[str, str]:
    """By photo path, the shortest kind of name that tells all apart. Empty if paths cannot."""
    paths = [
        leaf.get_data_info(index)['img_path']
        for leaf in leaf_datasets(dataset)
        for index in range(len(leaf))
    ]
    whole = [os.path.abspath(path) for path in paths]
    root = os.path.commonpath([os.path.dirname(path) for path in whole])
    below = [os.path.relpath(path, root) for path in whole]
    bare = [os.path.splitext(name)[0] for name in below]
    for names in ([os.path.basename(name) for name in bare], bare, below):
        if len({name.casefold() for name in names}) == len(paths):
            return dict(zip(paths, names, strict=True))
    return {}


def _labels(sample: SegDataSample, key: str) -> np.ndarray:
    return sample.get(key).data[0].cpu().numpy().astype(np.int32)


def _photo(inputs: Any, index: int, shape: Sequence[int]) -> np.ndarray:
    # Test-time augmentation gives one batch per variant; the first is not mirrored.
    image = inputs[0][index] if isinstance(inputs[0], list | tuple) else inputs[index]
    return cv2.resize(image.permute(1, 2, 0).flip(2).cpu().numpy(), tuple(shape)[::-1])


def _depth_panels(photo: np.ndarray, sample: SegDataSample) -> np.ndarray:
    prediction, truth = (
        m.data[0].cpu().numpy() for m in (sample.pred_depth_map, sample.gt_depth_map)
    )
    kinds, valid, note = (sample.pred_kind, sample.depth_kind), truth > 0, ''
    if kinds != (METRES, METRES) and valid.any():
        prediction, note = (
            align(prediction, truth, valid, 'inverse', *kinds),
            ', aligned to the truth',
        )
    return comparison_picture(photo, prediction, truth, sample.depth_kind, note)


def _class_panels(photo: np.ndarray, sample: SegDataSample, metainfo: dict) -> np.ndarray:
    prediction, truth = _labels(sample, 'pred_sem_seg'), None
    if 'gt_sem_seg' in sample:
        truth = resize_label(_labels(sample, 'gt_sem_seg'), prediction.shape)
    classes, palette = metainfo['classes'], metainfo.get('palette')
    return class_comparison_picture(photo, prediction, truth, classes, palette)


@HOOKS.register_module()
class PictureHook(Hook):
    """Draws depth and classes, each as image, prediction, truth and error.

    Pictures go to the visualiser's backends: files, and TensorBoard where it is configured.

    Args:
        draw: Draw every test image.
        val_pictures: How many images of each validation to draw.
        show, wait_time: Show each picture in a window, for this many seconds.
    """

    def __init__(
        self, draw: bool = False, val_pictures: int = 2, show: bool = False, wait_time: float = 0
    ) -> None:
        self.draw, self.val_pictures = draw, val_pictures
        self.show, self.wait_time = show, wait_time
        self.drawn = 0

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Samples = ()
    ) -> None:
        if batch_idx in spread_indices(len(runner.val_dataloader), self.val_pictures):
            self._draw(runner, runner.val_dataloader, data_batch, 0, outputs[0], runner.iter)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Samples = ()
    ) -> None:
        for index, sample in enumerate(outputs if self.draw else ()):
            self.drawn += 1
            self._draw(runner, runner.test_dataloader, data_batch, index, sample, self.drawn)

    def _draw(
        self, runner: Runner, loader: Any, batch: Any, index: int, sample: SegDataSample, step: int
    ) -> None:
        name = _relative_name(sample).replace('/', '_')[-200:]
        photo = _photo(batch['inputs'], index, sample.ori_shape)
        pictures = {}
        if 'pred_sem_seg' in sample:
            pictures['classes'] = _class_panels(photo, sample, loader.dataset.metainfo)
        if 'pred_depth_map' in sample and 'gt_depth_map' in sample:
            pictures['depth'] = _depth_panels(photo, sample)
        for task, picture in pictures.items():
            runner.visualizer.add_image(f'{task}_{name}', picture, step)
            if self.show:
                runner.visualizer.show(picture, win_name=name, wait_time=self.wait_time)


@HOOKS.register_module()
class SaveDepthHook(Hook):
    """Writes each test prediction: depth as `.npy` with its `.json`, and classes as `.png`.

    A mask is `NAME.png`, as the host names it, and keeps its subfolder where names repeat.
    """

    def __init__(self, out_dir: str) -> None:
        self.out_dir = out_dir
        self.identity: dict[str, str] = {}
        self.mask_names: dict[str, str] | None = None
        self.saves_masks = True

    def before_test(self, runner: Runner) -> None:
        # That metric scores masks that it has written under the same names, with other numbers.
        metrics = runner.test_evaluator.metrics
        self.saves_masks = not any(isinstance(metric, CityscapesMetric) for metric in metrics)
        if source := runner.cfg.get('load_from'):
            self.identity = identify(source)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Samples = ()
    ) -> None:
        for sample in outputs:
            if 'pred_depth_map' in sample:
                self._save_depth(sample)
            if 'pred_sem_seg' in sample and self.saves_masks:
                self._save_mask(sample, runner.test_dataloader.dataset)

    def _save_depth(self, sample: SegDataSample) -> None:
        depth = sample.pred_depth_map.data[0].cpu().numpy()
        stem = Path(self.out_dir, _relative_name(sample))
        record = {**self.identity, 'size': int(min(sample.get('img_shape', depth.shape)[:2]))}
        save_prediction(stem, Prediction(sample.pred_kind, depth), ['npy'], record)
        remove_stale(stem, record, DEPTH_FORMATS, DEPTH_FORMATS)

    def _save_mask(self, sample: SegDataSample, dataset: Any) -> None:
        if self.mask_names is None:
            self.mask_names = _mask_names(dataset)
        name = self.mask_names.get(sample.img_path) or _relative_name(sample)
        # A set such as ADE20K numbers its classes from 1 on disk.
        labels = _labels(sample, 'pred_sem_seg') + bool(sample.get('reduce_zero_label'))
        stored = labels.astype(np.uint8 if labels.max() < 256 else np.uint16)
        with atomic_path(Path(self.out_dir, f'{name}.png')) as partial:
            Image.fromarray(stored).save(partial, compress_level=1)
