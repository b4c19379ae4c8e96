"""Enlarges depth along the edges of its photo, with the fast guided filter (He and Sun, 2015)."""

import cv2
import numpy as np

# The fit runs on cells of 4x4 network pixels, in windows somewhat wider than a ViT's patch.
_CELL = 4
_WINDOW = 5
_FLAT = 3.0**2  # colour variance, in 8-bit levels, below which nothing counts as an edge


def _window_means(values: np.ndarray) -> np.ndarray:
    flat = values.reshape(*values.shape[:2], -1)
    return cv2.blur(flat, (_WINDOW, _WINDOW)).reshape(values.shape)


def sharpen(depth: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """(h, w) depth of either kind and its (H, W, 3) uint8 photo give (H, W) float32 depth.

    In each window, depth is fitted as a linear function of colour. The fits are then averaged,
    enlarged and applied to the full photo. The result stays within the range of `depth`.
    """
    size = photo.shape[1::-1]
    cells = [max(1, side // _CELL) for side in depth.shape[::-1]]
    values = cv2.resize(depth, cells, interpolation=cv2.INTER_AREA).astype(float)[..., None]
    colours = cv2.resize(photo, cells, interpolation=cv2.INTER_AREA).astype(float)
    mean_value, mean_colour = _window_means(values), _window_means(colours)
    covariance = _window_means(colours * values) - mean_colour * mean_value
    variance = _window_means(colours[..., None] * colours[..., None, :])
    variance -= mean_colour[..., None] * mean_colour[..., None, :]
    slopes = np.linalg.solve(variance + _FLAT * np.eye(3), covariance[..., None])[..., 0]
    offset = mean_value[..., 0] - (slopes * mean_colour).sum(2)

    def enlarged(fit: np.ndarray) -> np.ndarray:
        return cv2.resize(_window_means(fit).astype(np.float32), size)

    result = enlarged(offset)
    for channel in range(3):
        result += enlarged(slopes[..., channel]) * photo[..., channel]
    return result.clip(depth.min(), depth.max(), out=result)
