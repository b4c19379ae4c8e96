"""Runs a model over many photos in bounded memory, reading and writing beside it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, groupby
from typing import Any, Protocol

import numpy as np

from mmbanks.errors import InputError
from mmbanks.inference.prediction import Prediction
from mmbanks.io.photos import read_photo
from mmbanks.io.progress import track

_AHEAD = 2


class BatchModel(Protocol):
    kind: str
    batch_size: int
    made_by: Mapping[str, Any]  # as in a Prediction

    def prepare(self, photo: np.ndarray) -> np.ndarray: ...

    def predict(
        self, prepared: Sequence[np.ndarray], photos: Sequence[np.ndarray]
    ) -> list[Prediction]: ...


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` that works a few items ahead."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        yield from pool.map(function, items, buffersize=_AHEAD)


def predict_stream[T](
    model: BatchModel, photos: Iterable[tuple[T, np.ndarray]]
) -> Iterator[tuple[T, Prediction]]:
    """Batches neighbours whose network input has one size; the order is kept."""
    prepared = in_threads(lambda pair: (*pair, model.prepare(pair[1])), photos)
    for _, alike in groupby(prepared, key=lambda entry: entry[2].shape):
        for batch in batched(alike, model.batch_size, strict=False):
            keys, originals, inputs = zip(*batch, strict=True)
            predictions = model.predict(inputs, originals)
            yield from zip(keys, predictions, strict=True)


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
    deque(in_threads(lambda result: save(*result), predict_stream(model, photos)), maxlen=0)
    return sorted(failures)
