"""Augmentation that repeats itself, so that an encoder's output can be cached."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmseg.registry import DATASETS

from mmbanks.errors import InputError


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed every generator that a transform may draw from, and restore them afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@DATASETS.register_module()
class FixedViews(torch.utils.data.Dataset):
    """Each image `views` times. An index always gets the same augmentation, in any run.

    Args:
        dataset: Its config.
        **defaults: For `dataset`, such as the pipeline that a mixture hands down.
    """

    def __init__(self, dataset: dict, views: int, **defaults: Any) -> None:
        if not isinstance(views, int) or views < 1:
            raise InputError(f'views must be a whole number of 1 or more, not {views!r}.')
        self.dataset = DATASETS.build({**defaults, **dataset})
        self.views = views
        self.metainfo = self.dataset.metainfo

    def __len__(self) -> int:
        return self.views * len(self.dataset)

    def __getitem__(self, index: int) -> Any:
        with _seeded(index):
            return self.dataset[index % len(self.dataset)]
