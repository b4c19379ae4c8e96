"""Brings a prediction to its label's scale, one image at a time."""

import numpy as np

from mmbanks.errors import InputError
from mmbanks.kinds import METRES, RELATIVE

ALIGNMENTS = {
    'none': 'no alignment',
    'median': 'median scaling',
    'depth': 'least squares in depth',
    'inverse': 'least squares in inverse depth',
}
_TINY = 1e-12


def check_comparable(method: str, predicted: str, labelled: str) -> None:
    """Refuse an alignment under which the scores would mean nothing."""
    if predicted != labelled and method != 'inverse':
        raise InputError(
            f'A prediction in {predicted} cannot be scored against labels in {labelled} with '
            f"align='{method}'. Set align='inverse' on the metric."
        )
    if labelled == RELATIVE and method == 'depth':
        raise InputError(f"Labels in {RELATIVE} have no depth to fit. Set align='inverse'.")


def fit_line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Scale and shift that minimise |scale x + shift - y|^2. A constant x gets the mean of y."""
    x, y = x.astype(np.float64), y.astype(np.float64)
    centred = x - x.mean()
    scale = (centred * y).sum() / np.square(centred).sum() if np.ptp(x) else 0.0
    return float(scale), float(y.mean() - scale * x.mean())


def align(
    prediction: np.ndarray,
    truth: np.ndarray,
    valid: np.ndarray,
    method: str,
    predicted: str = METRES,
    labelled: str = METRES,
) -> np.ndarray:
    """The (H, W) prediction in the label's kind, fitted on the `valid` pixels. Not yet clipped."""
    if method == 'none':
        return prediction
    if method == 'median':
        return prediction * (np.median(truth[valid]) / max(np.median(prediction[valid]), _TINY))
    target = truth[valid]
    if method == 'inverse':
        prediction = 1 / prediction.clip(_TINY) if predicted == METRES else prediction
        target = 1 / target if labelled == METRES else target
    scale, shift = fit_line(prediction[valid], target)
    fitted = scale * prediction.astype(np.float64) + shift
    return 1 / fitted.clip(_TINY) if method == 'inverse' and labelled == METRES else fitted
