"""How a photo becomes a network's input, for training, testing, prediction and export alike."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmbanks.errors import InputError

MAX_SIZE = 2072
# Attention is quadratic in area, so a panorama is scaled down until its long side fits.
MAX_ASPECT = 4
_STRETCH = 0.06  # about what rounding the sides to whole patches does at a small size


def check_size(size: object) -> None:
    if not isinstance(size, int) or not 0 < size <= MAX_SIZE:
        raise InputError(f'size must be a whole number from 1 to {MAX_SIZE}, not {size!r}.')


def check_proportions(shape: tuple[int, ...], fixed: Sequence[int], name: str = 'one') -> None:
    """Refuse a photo of `shape` that an export of the `fixed` (H, W) would distort."""
    if abs(np.log(shape[0] * fixed[1] / (shape[1] * fixed[0]))) > _STRETCH:
        raise InputError(
            f'This export takes only photos with the proportions of {fixed[0]}x{fixed[1]} (height '
            f'by width), and would distort {name} of {shape[0]}x{shape[1]}. Export without --shape.'
        )


def network_shape(shape: tuple[int, ...], size: int, multiple: int) -> tuple[int, int]:
    """(H, W) with the short side at `size` and each side rounded to a `multiple`."""
    height, width = shape[:2]
    scale = min(size / min(height, width), MAX_ASPECT * size / max(height, width))
    rows, columns = (max(1, round(side * scale / multiple)) for side in (height, width))
    return rows * multiple, columns * multiple


def resize_photo(photo: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize (h, w, 3) uint8 to `shape` (H, W) without aliasing."""
    shrinks = shape[0] * shape[1] < photo.shape[0] * photo.shape[1]
    return cv2.resize(
        photo, shape[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    )


def enlarge(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bring a network's (h, w) output to its photo's `shape`, about pixel centres as it came."""
    return cv2.resize(values, tuple(shape[1::-1]))


def resize_label(label: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize (h, w) to `shape` by picking the nearest pixel centre, so no value is invented."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(label.shape, shape, strict=True)
    )
    return label.take(rows, axis=0).take(columns, axis=1)
