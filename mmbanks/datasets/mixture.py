"""Several datasets as one."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from mmengine.dataset import InfiniteSampler
from mmseg.registry import DATA_SAMPLERS, DATASETS
from torch.utils.data import ConcatDataset

from mmbanks.errors import InputError


@DATASETS.register_module()
class MixedDataset(ConcatDataset):
    """Datasets end to end. `MixtureSampler` draws from them in proportion to `weights`.

    Args:
        datasets: Their configs.
        weights: By default their sizes, which makes every image equally likely.
        pipeline: For each dataset that has none of its own.
    """

    def __init__(
        self,
        datasets: Sequence[dict],
        weights: Sequence[float] | None = None,
        pipeline: Sequence[dict] = (),
    ) -> None:
        if weights and (len(weights) != len(datasets) or min(weights) < 0 or not sum(weights)):
            raise InputError(f'Give one weight of 0 or more per dataset, not {weights}.')
        parts = [DATASETS.build({'pipeline': pipeline, **config}) for config in datasets]
        super().__init__(parts)
        self.sizes = [len(part) for part in parts]
        self.weights = list(weights or self.sizes)
        self.metainfo: dict[str, Any] = parts[0].metainfo


@DATA_SAMPLERS.register_module()
class MixtureSampler(InfiniteSampler):
    """Picks a dataset by weight, then its next image; each dataset is reshuffled when used up."""

    _DRAWS = 4096

    def _infinite_indices(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed)

        def shuffled(end: int, size: int) -> Iterator[int]:
            while True:
                for part in (torch.randperm(size, generator=generator) + end - size).split(
                    self._DRAWS
                ):
                    yield from part.tolist()

        streams = list(
            map(shuffled, self.dataset.cumulative_sizes, self.dataset.sizes, strict=True)
        )
        weights = torch.tensor(self.dataset.weights, dtype=torch.float64)
        while True:
            picks = torch.multinomial(weights, self._DRAWS, replacement=True, generator=generator)
            yield from (next(streams[pick]) for pick in picks.tolist())
