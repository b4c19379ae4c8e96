"""Depth Pro's boundary F1 (Bochkovskii et al., 2024)."""

import numpy as np

THRESHOLDS = np.linspace(1.05, 1.25, 10)


def _neighbour_ratios(values: np.ndarray) -> list[np.ndarray]:
    across, down = values[:, 1:] / values[:, :-1], values[1:] / values[:-1]
    return [across, 1 / across, down, 1 / down]


def boundary_f1(prediction: np.ndarray, truth: np.ndarray) -> float:
    """Agreement of the steps in two positive (H, W) maps. Pairs with a NaN truth do not count.

    Only ratios of neighbours matter, in both directions, so depth and its inverse score alike.
    """
    prediction = np.where(np.isnan(truth), np.nan, prediction)
    precision, recall = np.zeros((2, len(THRESHOLDS)))
    for predicted, true in zip(
        _neighbour_ratios(prediction), _neighbour_ratios(truth), strict=True
    ):
        hits, claimed, real = (
            (ratio[ratio > THRESHOLDS[0]][:, None] > THRESHOLDS).sum(0)
            for ratio in (np.minimum(predicted, true), predicted, true)
        )
        precision += hits / claimed.clip(1) / 4
        recall += hits / real.clip(1) / 4
    f1 = 2 * precision * recall / (precision + recall).clip(1e-12)
    return float(np.average(f1, weights=THRESHOLDS))
