"""Pictures and files of what a model predicts during validation and testing."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample

from mmbanks.datasets.inspection import spread_indices
from mmbanks.drawing.pictures import comparison_picture
from mmbanks.evaluation.alignment import align
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.writers import save_prediction
from mmbanks.kinds import METRES

Samples = Sequence[SegDataSample]


def _relative_name(sample: SegDataSample) -> str:
    """Unique within a test run, and never above the folder that it is joined to."""
    parts = PurePosixPath(sample.get('sample_name') or sample.img_path).parts
    return '/'.join([sample.get('dataset', 'test'), *(p for p in parts if p not in ('/', '..'))])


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


@HOOKS.register_module()
class PictureHook(Hook):
    """Draws depth as image, prediction, truth and error, and classes with the host's visualiser.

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
            self._draw(runner, data_batch, 0, outputs[0], runner.iter)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Samples = ()
    ) -> None:
        for index, sample in enumerate(outputs if self.draw else ()):
            self.drawn += 1
            self._draw(runner, data_batch, index, sample, self.drawn)

    def _draw(
        self, runner: Runner, batch: Any, index: int, sample: SegDataSample, step: int
    ) -> None:
        name = _relative_name(sample).replace('/', '_')[-200:]
        photo = _photo(batch['inputs'], index, sample.ori_shape)
        visualizer = runner.visualizer
        if 'pred_sem_seg' in sample:
            visualizer.add_datasample(
                f'classes_{name}',
                photo,
                sample.cpu(),
                show=self.show,
                wait_time=self.wait_time,
                step=step,
            )
        if 'pred_depth_map' in sample and 'gt_depth_map' in sample:
            picture = _depth_panels(photo, sample)
            visualizer.add_image(f'depth_{name}', picture, step)
            if self.show:
                visualizer.show(picture, win_name=name, wait_time=self.wait_time)


@HOOKS.register_module()
class SaveDepthHook(Hook):
    """Writes each test prediction as `.npy`, with a `.json` that says what it means."""

    def __init__(self, out_dir: str) -> None:
        self.out_dir = out_dir

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Samples = ()
    ) -> None:
        for sample in outputs:
            if 'pred_depth_map' in sample:
                depth = sample.pred_depth_map.data[0].cpu().numpy()
                stem = Path(self.out_dir, _relative_name(sample))
                save_prediction(stem, Prediction(sample.pred_kind, depth), ['npy'])
