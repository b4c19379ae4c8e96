"""Photos in, predictions out, on any runtime. Imports neither torch nor the host."""

import os
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mmbanks.errors import InputError
from mmbanks.inference.prediction import Prediction
from mmbanks.io.files import StrPath
from mmbanks.io.photos import check_pixel_count, read_photo
from mmbanks.io.resizing import check_size, enlarge, network_shape, resize_photo
from mmbanks.kinds import CLASSES
from mmbanks.weights.description import Description

Shape = tuple[int, ...]


class Runtime(Protocol):
    description: Description
    batch_size: int  # what suits the device

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        """(N, H, W, 3) uint8 RGB to float32 'depth' (N, H, W) and/or 'logits' (N, K, H, W)."""


class Predictor:
    """Call it with a photo's path or an (H, W, 3) uint8 RGB array."""

    def __init__(self, runtime: Runtime, size: int | None = None) -> None:
        self.runtime = runtime
        self.description = runtime.description
        self.batch_size = runtime.batch_size
        self.kind = self.description.depth_kind or CLASSES
        size = self.description.size if size is None else size
        if size is None:
            raise InputError("This model's config had no ResizeForNetwork, so give it a size.")
        check_size(size)
        self.size = size

    def __call__(self, photo: StrPath | np.ndarray) -> Prediction:
        pixels = read_photo(photo) if isinstance(photo, str | os.PathLike) else np.asarray(photo)
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InputError(
                f'A photo must be a path or an (H, W, 3) uint8 RGB array, not {pixels.shape} '
                f'{pixels.dtype}.'
            )
        check_pixel_count('The array', pixels.size // 3)
        return self.predict([self.prepare(pixels)], [pixels])[0]

    def prepare(self, photo: np.ndarray) -> np.ndarray:
        return resize_photo(photo, network_shape(photo.shape, self.size, self.description.multiple))

    def predict(
        self, prepared: Sequence[np.ndarray], photos: Sequence[np.ndarray]
    ) -> list[Prediction]:
        """Run prepared photos of one size, and bring each result to the size of its original."""
        outputs = self.runtime(np.stack(prepared))
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise InputError('The model gave NaN or infinity: its weights are broken.')
        depth, logits = outputs.get('depth'), outputs.get('logits')
        return [
            Prediction(
                self.kind,
                depth=None if depth is None else enlarge(depth[index], photo.shape),
                labels=None if logits is None else _labels(logits[index], photo.shape[:2]),
                classes=self.description.classes or (),
                palette=self.description.palette or (),
            )
            for index, photo in enumerate(photos)
        ]


def _labels(logits: np.ndarray, shape: Shape) -> np.ndarray:
    """The best class of (K, h, w) logits resized to `shape`, holding one class at a time."""
    labels = np.zeros(shape, np.uint8 if len(logits) <= 256 else np.uint16)
    best = enlarge(logits[0], shape)
    for index in range(1, len(logits)):
        scores = enlarge(logits[index], shape)
        np.putmask(labels, scores > best, index)
        np.maximum(best, scores, out=best)
    return labels


def load_predictor(
    model: StrPath,
    size: int | None = None,
    device: str | None = None,
    precision: str = 'auto',
    runtime: str | None = None,
) -> Predictor:
    """See `mmbanks.load`."""
    if os.fspath(model).lower().endswith('.onnx'):
        from mmbanks.inference.onnx_runtimes import open_export

        if device not in (None, 'cpu'):
            raise InputError(f'Exports run on the CPU here, not on {device}.')
        return Predictor(open_export(model, runtime, precision), size)
    if runtime is not None:
        raise InputError(f'{runtime} runs exports. Make one: mmbanks export {model} -o FILE.onnx')
    from mmbanks.inference.torch_runtime import TorchRuntime

    return Predictor(TorchRuntime(model, device, precision), size)
