"""Gives depth its scale: from measured distances, or from another prediction."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from mmbanks.errors import InputError
from mmbanks.kinds import METRES

KnownDepth = Mapping[tuple[float, float], float] | Sequence[Sequence[float]] | np.ndarray

_OUTLIER = 0.05  # a relative error beyond which a measurement counts for less
_MOST_POINTS = 100_000


def scale_to_match(depth: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(h, w) `depth` at the overall scale of `reference`, a map of the same view at any size."""
    alike = cv2.resize(depth, reference.shape[::-1])
    valid = (alike > 0) & (reference > 0)
    return depth * np.median(reference[valid] / alike[valid]) if valid.any() else depth


def fit_metres(depth: np.ndarray, kind: str, known: KnownDepth) -> np.ndarray:
    """(H, W) float32 metres. See `Prediction.to_metres`."""
    from scipy.optimize import least_squares  # slow to import

    predicted, metres = _measurements(depth, known)
    if kind == METRES:
        if not (usable := np.isfinite(predicted) & (predicted > 0)).any():
            raise InputError('to_metres needs at least one known distance.')
        return depth * np.float32(np.median(metres[usable] / predicted[usable]))
    if len(np.unique(predicted)) < 2 or len(np.unique(metres)) < 2:
        raise InputError('Relative depth needs two known distances at least: one near, one far.')
    # 1 / metres = scale * predicted + shift. Times metres, each error is a relative one.
    terms = np.stack([predicted * metres, metres], axis=1)
    start = np.linalg.lstsq(terms, np.ones(len(terms)), rcond=None)[0]
    scale, shift = least_squares(
        lambda fit: terms @ fit - 1, start, loss='cauchy', f_scale=_OUTLIER, x_scale='jac'
    ).x
    if scale <= 0:
        raise InputError(
            'The known distances contradict the prediction: the nearer ones look farther. Give '
            'each as (x, y), with x counted across from the left and y down from the top.'
        )
    with np.errstate(divide='ignore'):
        return 1 / (np.float32(scale) * depth + np.float32(shift)).clip(0)


def _measurements(depth: np.ndarray, known: KnownDepth) -> tuple[np.ndarray, np.ndarray]:
    """The predicted value and the measured metres of each known point."""
    if isinstance(known, Mapping):
        known = [(*place, metres) for place, metres in known.items()]
    values = np.asarray(known, np.float64)
    if values.shape == depth.shape:
        valid = np.isfinite(values) & (values > 0)
        step = 1 + np.count_nonzero(valid) // _MOST_POINTS
        return depth[valid][::step].astype(np.float64), values[valid][::step]
    if values.ndim != 2 or values.shape[1] != 3:
        raise InputError(
            f'Known distances are {{(x, y): metres}}, rows of (x, y, metres) or a map of shape '
            f'{depth.shape}, not of shape {values.shape}.'
        )
    (x, y), metres = np.rint(values.T[:2]), values[:, 2]
    height, width = depth.shape
    sound = (x >= 0) & (x < width) & (y >= 0) & (y < height) & (metres > 0) & np.isfinite(metres)
    if not sound.all():
        raise InputError(
            f'The known distance {values[~sound][0].tolist()} must lie within the {width}x{height} '
            'photo, as (x, y), and be a positive number of metres.'
        )
    return depth[y.astype(int), x.astype(int)].astype(np.float64), metres
