"""What every validation and test finds out beside the config's own metrics."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.dist import collect_results
from mmengine.evaluator import Evaluator

from mmbanks.allocator import release_freed_memory
from mmbanks.engine.trained_frames import TrainedFramesHook, fingerprint

Counts = tuple[np.ndarray, np.ndarray]  # the cells of a flat confusion matrix, and their pixels
_RELEASE_EVERY = 25  # images; each one's result can strand a freed block of the size of its logits


class BankEvaluator(Evaluator):
    """Runs `inner`, says if the model trained on the images, and counts confused classes.

    Attributes:
        confusion: (true, predicted) pixel counts of the last evaluation, on the main process.
        notes: Text to return with the scores.
    """

    def __init__(self, inner: Evaluator, trained: TrainedFramesHook) -> None:
        super().__init__(inner.metrics)
        self.inner, self.trained = inner, trained
        self.results: list[tuple[bool, Counts | None]] = []
        self.confusion: np.ndarray | None = None
        self.notes: dict[str, str] = {}
        for metric in self.metrics:
            # With 'cpu' the processes exchange files, which takes a folder that all can see.
            if getattr(metric, 'collect_dir', None) is None:
                metric.collect_device = 'gpu'
        ignored = (getattr(metric, 'ignore_index', None) for metric in self.metrics)
        self.ignored = [index for index in ignored if index is not None]

    @property
    def classes(self) -> Collection[str]:
        return (self.dataset_meta or {}).get('classes') or ()

    def process(self, data_samples: Sequence[Any], data_batch: Any = None) -> None:
        if torch.are_deterministic_algorithms_enabled():  # IoU's `histc` is not, on CUDA
            data_samples = [sample.cpu() for sample in data_samples]
        self.inner.process(data_samples, data_batch)
        for sample in data_samples:
            is_known = bool(self.trained.frames) and fingerprint(sample) in self.trained.frames
            self.results.append((is_known, self._count(sample)))
            if len(self.results) % _RELEASE_EVERY == 0:
                release_freed_memory()

    def _count(self, sample: Any) -> Counts | None:
        if not (self.classes and 'gt_sem_seg' in sample and 'pred_sem_seg' in sample):
            return None
        truth, prediction = (
            sample.get(key).data.cpu().numpy().ravel() for key in ('gt_sem_seg', 'pred_sem_seg')
        )
        valid = (truth >= 0) & (truth < len(self.classes)) & ~np.isin(truth, self.ignored)
        cells = truth[valid].astype(np.int64) * len(self.classes) + prediction[valid].astype(
            np.int64
        )
        counts = np.bincount(cells)
        return counts.nonzero()[0], counts[counts > 0]

    def evaluate(self, size: int) -> dict[str, Any]:
        scores = self.inner.evaluate(size) | self.notes
        results, self.results = collect_results(self.results, size, 'gpu') or [], []
        if known := sum(is_known for is_known, _ in results):
            scores['warning'] = (
                f'the model was trained on {known} of these {len(results)} images, so the scores '
                'overstate how well it does on new ones'
            )
        if counted := [counts for _, counts in results if counts is not None]:
            self.confusion = np.zeros((len(self.classes),) * 2, np.int64)
            for cells, pixels in counted:
                self.confusion.reshape(-1)[cells] += pixels
        return scores
