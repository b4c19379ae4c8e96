"""Depth losses. Each takes (N, 1, H, W) prediction and target; a non-finite target is ignored."""

import torch
from mmseg.registry import MODELS
from torch import Tensor, nn

_FLOOR = 1e-6


class DepthLoss(nn.Module):
    """Averages a per-image loss over the images that have any valid pixel."""

    loss_name: str

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        valid = self.valid(target)
        losses = self.per_image(prediction.where(valid, 1.0), target.where(valid, 1.0), valid)
        labelled = valid.flatten(1).any(1)
        return self.loss_weight * (losses.flatten() * labelled).sum() / labelled.sum().clamp(min=1)

    def valid(self, target: Tensor) -> Tensor:
        return target.isfinite()

    def per_image(self, prediction: Tensor, target: Tensor, valid: Tensor) -> Tensor:
        """(N, 1, 1, 1). Both inputs are 1 where `valid` is false."""
        raise NotImplementedError


def _mean(values: Tensor, valid: Tensor) -> Tensor:
    """(N, 1, 1, 1) means over each image's valid pixels."""
    count = valid.sum((1, 2, 3), keepdim=True).clamp(min=1)
    return values.where(valid, 0.0).sum((1, 2, 3), keepdim=True) / count


def _log_error(prediction: Tensor, target: Tensor) -> Tensor:
    return (prediction + _FLOOR**2).log() - (target + _FLOOR**2).log()


def _standardise(values: Tensor, valid: Tensor) -> Tensor:
    """Subtract each image's median and divide by the mean absolute deviation about it."""
    median = values.where(valid, torch.nan).flatten(1).nanmedian(1).values.nan_to_num(0.0)
    centred = values - median.view(-1, 1, 1, 1)
    return centred / _mean(centred.abs(), valid).clamp(min=_FLOOR)


@MODELS.register_module()
class MaskedL1Loss(DepthLoss):
    """Mean absolute error; with `log`, of the logarithms, over positive targets."""

    loss_name = 'loss_l1'

    def __init__(self, log: bool = False, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.log = log

    def valid(self, target: Tensor) -> Tensor:
        return target.isfinite() & (target > 0) if self.log else target.isfinite()

    def per_image(self, prediction: Tensor, target: Tensor, valid: Tensor) -> Tensor:
        error = _log_error(prediction, target) if self.log else prediction - target
        return _mean(error.abs(), valid)


@MODELS.register_module()
class MaskedSILogLoss(DepthLoss):
    """sqrt(mean e^2 - variance_focus * (mean e)^2) of log errors e, over positive targets."""

    loss_name = 'loss_silog'

    def __init__(self, variance_focus: float = 0.85, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.variance_focus = variance_focus

    def valid(self, target: Tensor) -> Tensor:
        return target.isfinite() & (target > 0)

    def per_image(self, prediction: Tensor, target: Tensor, valid: Tensor) -> Tensor:
        error = _log_error(prediction, target)
        square = _mean(error**2, valid) - self.variance_focus * _mean(error, valid) ** 2
        return square.clamp(min=_FLOOR**2).sqrt()  # the root has no slope at 0


@MODELS.register_module()
class ScaleShiftInvariantLoss(DepthLoss):
    """MiDaS's robust loss: L1 between standardised maps, without the worst `trim` of the pixels."""

    loss_name = 'loss_ssi'

    def __init__(self, trim: float = 0.0, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.trim = trim

    def per_image(self, prediction: Tensor, target: Tensor, valid: Tensor) -> Tensor:
        error = (_standardise(prediction, valid) - _standardise(target, valid)).abs()
        if self.trim:
            ranked = error.detach().where(valid, torch.inf).flatten(1).sort(1).values
            kept = (valid.flatten(1).sum(1, keepdim=True) * (1 - self.trim)).round().long()
            valid = valid & (error <= ranked.gather(1, (kept - 1).clamp(min=0))[..., None, None])
        return _mean(error, valid)


@MODELS.register_module()
class GradientMatchingLoss(DepthLoss):
    """Neighbour differences of the standardised error, summed over strides 1, 2, 4, ..."""

    loss_name = 'loss_gradient'

    def __init__(self, scales: int = 4, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.scales = scales

    def per_image(self, prediction: Tensor, target: Tensor, valid: Tensor) -> Tensor:
        error = _standardise(prediction, valid) - _standardise(target, valid)
        total = error.new_zeros(len(error))
        for _ in range(self.scales):
            across = error.diff(dim=3).abs() * (valid[..., 1:] & valid[..., :-1])
            down = error.diff(dim=2).abs() * (valid[..., 1:, :] & valid[..., :-1, :])
            count = valid.sum((1, 2, 3)).clamp(min=1)
            total = total + (across.sum((1, 2, 3)) + down.sum((1, 2, 3))) / count
            error, valid = error[..., ::2, ::2], valid[..., ::2, ::2]
        return total.view(-1, 1, 1, 1)
