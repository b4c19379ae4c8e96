"""Runs a model over many photos in bounded memory, reading and writing beside it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import batched, chain, groupby
from typing import Any, Protocol

import numpy as np

from mmbanks.errors import InputError
from mmbanks.inference.prediction import Prediction
from mmbanks.io.photos import read_photo
from mmbanks.io.progress import track

_AHEAD = 2
_MANY_BATCHES = 8  # with fewer, an odd one out can cost more than the pairs gain


class BatchModel(Protocol):
    kind: str
    batch_size: int
    made_by: Mapping[str, Any]  # as in a Prediction

    def prepare(self, photo: np.ndarray) -> np.ndarray: ...

    def predict(
        self, prepared: Sequence[np.ndarray], photos: Sequence[np.ndarray]
    ) -> list[Prediction]: ...

    def on_half_the_cores(self) -> AbstractContextManager[bool]:
        """Gives whether `predict` now takes half, and may run in two threads at once."""


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` that works a few items ahead."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        yield from pool.map(function, items, buffersize=_AHEAD)


def predict_stream[T](
    model: BatchModel, photos: Iterable[tuple[T, np.ndarray]], count: int = 0
) -> Iterator[tuple[T, Prediction]]:
    """Batches neighbours whose network input has one size; the order is kept.

    Commands give the `count` of photos. If they are many, a CPU runs two batches at a time on half
    of its cores each, so that fewer cores wait for one another. That affects the whole process.
    """

    def run(batch: tuple) -> Iterator[tuple[T, Prediction]]:
        keys, originals, inputs = zip(*batch, strict=True)
        return zip(keys, model.predict(inputs, originals), strict=True)

    prepared = in_threads(lambda pair: (*pair, model.prepare(pair[1])), photos)
    batches = chain.from_iterable(
        batched(alike, model.batch_size, strict=False)
        for _, alike in groupby(prepared, key=lambda entry: entry[2].shape)
    )
    is_long = count >= _MANY_BATCHES * model.batch_size
    with model.on_half_the_cores() if is_long else nullcontext(False) as halved:
        yield from chain.from_iterable(in_threads(run, batches) if halved else map(run, batches))


def predict_files(
    model: BatchModel,
    files: dict[str, str],
    save: Callable[[str, Prediction], None],
) -> list[str]:
    """Call `save(name, prediction)` for each {name: path}; return what was unreadable."""
    failures: list[str] = []

    def read(name: str) -> tuple[str, np.ndarray] | None:
        try:
            return name, read_photo(files[name])
        except InputError as error:
            failures.append(str(error))
            return None

    photos = filter(None, in_threads(read, track(files, 'Photos', len(files))))
    results = predict_stream(model, photos, len(files))
    deque(in_threads(lambda result: save(*result), results), maxlen=0)
    return sorted(failures)
