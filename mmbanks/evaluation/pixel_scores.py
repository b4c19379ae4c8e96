"""The standard depth scores of one image."""

import numpy as np


def pixel_scores(prediction: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Scores over two vectors of positive values."""
    error = prediction - truth
    ratio = prediction / truth
    log_error = np.log(ratio)
    worse_ratio = np.maximum(ratio, truth / prediction)
    square = np.square(error)

    def mean(values: np.ndarray) -> float:
        return float(values.mean(dtype=np.float64))

    return {
        **{f'd{k}': np.count_nonzero(worse_ratio < 1.25**k) / truth.size for k in (1, 2, 3)},
        'abs_rel': mean(np.abs(error) / truth),
        'sq_rel': mean(square / truth),
        'rmse': mean(square) ** 0.5,
        'rmse_log': mean(np.square(log_error)) ** 0.5,
        'log10': mean(np.abs(log_error)) / float(np.log(10)),
        'silog': 100 * mean(np.square(log_error - mean(log_error))) ** 0.5,
    }
