"""Photos in, predictions out, on any runtime. Imports neither torch nor the host."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, overload

import numpy as np
from PIL import Image

from mmbanks.drawing.banks import banks_picture
from mmbanks.errors import InputError
from mmbanks.inference.calibration import scale_to_match
from mmbanks.inference.prediction import Prediction
from mmbanks.inference.streaming import predict_stream
from mmbanks.inference.writers import offered_formats
from mmbanks.io.files import StrPath
from mmbanks.io.photos import PhotoSource, check_pixel_count, read_photo
from mmbanks.io.resizing import check_proportions, check_size, enlarge, network_shape, resize_photo
from mmbanks.kinds import CLASSES, METRES
from mmbanks.weights.description import Description
from mmbanks.weights.sources import identify

Photo = PhotoSource | np.ndarray
Shape = tuple[int, ...]


class Runtime(Protocol):
    description: Description
    batch_size: int  # what suits the device
    fixed_shape: tuple[int, int] | None  # if it takes just one photo, of this (H, W)

    def __call__(self, photos: np.ndarray) -> dict[str, np.ndarray]:
        """(N, H, W, 3) uint8 RGB to float32 'depth' (N, H, W) and/or 'logits' (N, K, H, W)."""


class Predictor:
    """Call it with a photo, or with a list of them, from any thread.

    A photo is a path, a file's bytes, an open file, a PIL image or an (H, W, 3) uint8 RGB array.

    Attributes:
        batch_size: How many neighbours of one shape in a list are run together.
    """

    def __init__(
        self, runtime: Runtime, size: int | None = None, identity: Mapping[str, str] | None = None
    ) -> None:
        self.runtime = runtime
        self.description = described = runtime.description
        self.batch_size = runtime.batch_size
        self.kind = described.depth_kind or CLASSES
        self.formats = offered_formats(bool(described.depth_kind), bool(described.classes))
        if fixed := runtime.fixed_shape:
            if size not in (None, min(fixed)):
                raise InputError(f'This export has the fixed size {min(fixed)}, not {size}.')
            size = min(fixed)
        size = described.size if size is None else size
        if size is None:
            raise InputError("This model's config had no ResizeForNetwork, so give it a size.")
        check_size(size)
        self.size = size
        self.made_by: Mapping[str, Any] = {**(identity or {}), 'size': size}

    @overload
    def __call__(self, photo: Photo) -> Prediction: ...
    @overload
    def __call__(self, photo: list[Photo] | tuple[Photo, ...]) -> list[Prediction]: ...
    def __call__(self, photo: Any) -> Prediction | list[Prediction]:
        if isinstance(photo, list | tuple):
            return [result for _, result in predict_stream(self, enumerate(map(_pixels, photo)))]
        pixels = _pixels(photo)
        return self.predict([self.prepare(pixels)], [pixels])[0]

    def prepare(self, photo: np.ndarray, size: int | None = None) -> np.ndarray:
        shape = network_shape(photo.shape, size or self.size, self.description.multiple)
        if fixed := self.runtime.fixed_shape:
            check_proportions(photo.shape, fixed)
        return resize_photo(photo, fixed or shape)

    def predict(
        self, prepared: Sequence[np.ndarray], photos: Sequence[np.ndarray]
    ) -> list[Prediction]:
        """Run prepared photos of one size, and bring each result to the size of its original."""
        outputs = self._run(prepared)
        depth, logits = outputs.get('depth'), outputs.get('logits')
        return [
            Prediction(
                self.kind,
                depth=None if depth is None else self._whole_depth(depth[index], photo),
                labels=None if logits is None else _labels(logits[index], photo.shape[:2]),
                classes=self.description.classes or (),
                palette=self.description.palette or (),
                photo=photo,
                made_by=self.made_by,
            )
            for index, photo in enumerate(photos)
        ]

    def on_half_the_cores(self) -> AbstractContextManager[bool]:
        return getattr(self.runtime, 'on_half_the_cores', lambda: nullcontext(False))()

    def _run(self, prepared: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        if self.runtime.fixed_shape:
            parts = [self.runtime(photo[None]) for photo in prepared]
            outputs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        else:
            outputs = self.runtime(np.stack(prepared))
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise InputError('The model gave NaN or infinity: its weights are broken.')
        return outputs

    def _whole_depth(self, depth: np.ndarray, photo: np.ndarray) -> np.ndarray:
        """A network judges distance by size in pixels, so its metres hold at known sizes only."""
        if self.kind == METRES and not self.description.knows_size(self.size):
            own = self._run([self.prepare(photo, self.description.size)])['depth'][0]
            depth = scale_to_match(depth, own)
        return enlarge(depth, photo.shape)

    def check_banks(self) -> None:
        """Name what keeps this model's banks from being drawn."""
        if not hasattr(self.runtime, 'has_banks'):
            raise InputError(
                'An export does not show its banks. Use the checkpoint that it was made from.'
            )
        if not self.runtime.has_banks:
            raise InputError('This model has no banks to draw. The models of the zoo have them.')

    def plot_banks(self, photo: Photo) -> Image.Image:
        """Each block's gates and offsets over the photo."""
        self.check_banks()
        pixels = _pixels(photo)
        rows = self.runtime.bank_rows(self.prepare(pixels), pixels.shape)  # type: ignore[attr-defined]
        title = f'The banks of {self.made_by.get("model", "the model")} at size {self.size}'
        return Image.fromarray(banks_picture(pixels, rows, title))


def _pixels(photo: Any) -> np.ndarray:
    is_file = isinstance(photo, str | os.PathLike | bytes | bytearray) or hasattr(photo, 'read')
    if is_file or isinstance(photo, Image.Image):
        return read_photo(photo)
    pixels = np.asarray(photo)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise InputError(
            'A photo must be a path, bytes, an open file, a PIL image or an (H, W, 3) uint8 RGB '
            f'array, not {pixels.shape} {pixels.dtype}. Give several as a list.'
        )
    check_pixel_count('The array', pixels.size // 3)
    return pixels.copy()  # the result keeps it, and a camera's buffer is written again


def _labels(logits: np.ndarray, shape: Shape) -> np.ndarray:
    """The best class of (K, h, w) logits resized to `shape`, holding one class at a time."""
    labels = np.zeros(shape, np.uint8 if len(logits) <= 256 else np.uint16)
    best = enlarge(logits[0], shape)
    for index in range(1, len(logits)):
        scores = enlarge(logits[index], shape)
        np.putmask(labels, scores > best, index)
        np.maximum(best, scores, out=best)
    return labels


def is_export(model: StrPath) -> bool:
    return os.fspath(model).lower().endswith('.onnx')


def load_predictor(
    model: StrPath,
    size: int | None = None,
    device: str | None = None,
    precision: str = 'auto',
    runtime: str | None = None,
) -> Predictor:
    """See `mmbanks.load`."""
    if is_export(model):
        from mmbanks.inference.onnx_runtimes import open_export

        return Predictor(open_export(model, runtime, precision, device), size, identify(model))
    if runtime is not None:
        raise InputError(f'{runtime} runs exports. Make one: mmbanks export {model} -o FILE.onnx')
    from mmbanks.inference.torch_runtime import TorchRuntime

    return Predictor(TorchRuntime(model, device, precision), size, identify(model))
