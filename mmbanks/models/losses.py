"""Depth losses. Each takes (N, 1, H, W) prediction and target; a non-finite target is ignored."""

from collections.abc import Sequence

import torch
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmbanks.kinds import METRES

_FLOOR = 1e-6
_SKY = 0.02  # of an image's mean inverse depth: all that is farther counts as equally far


class DepthLoss(nn.Module):
    """Averages a per-image loss over the images that have any valid pixel."""

    loss_name: str

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        valid = self.valid(target)
        losses = self.per_image(prediction.where(valid, 1.0), target.where(valid, 1.0), valid)
        return self._average(losses, valid)

    def _average(self, losses: Tensor, valid: Tensor) -> Tensor:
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


def _neighbour_steps(error: Tensor, valid: Tensor, scales: int) -> Tensor:
    """(N, 1, 1, 1) mean absolute differences across and down, summed over strides 1, 2, 4, ..."""
    total = error.new_zeros(len(error))
    for _ in range(scales):
        across = error.diff(dim=3).abs() * (valid[..., 1:] & valid[..., :-1])
        down = error.diff(dim=2).abs() * (valid[..., 1:, :] & valid[..., :-1, :])
        count = valid.sum((1, 2, 3)).clamp(min=1)
        total = total + (across.sum((1, 2, 3)) + down.sum((1, 2, 3))) / count
        error, valid = error[..., ::2, ::2], valid[..., ::2, ::2]
    return total.view(-1, 1, 1, 1)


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
        return _neighbour_steps(error, valid, self.scales)


@MODELS.register_module()
class DetailLoss(DepthLoss):
    """Judges shape, scale and edges apart, and takes labels of either kind in one batch.

    With e the log error and m its mean over an image: mean |e - m| + scale_weight * |m| +
    gradient_weight * the neighbour differences of e. Under plain L1, the error of the overall
    scale decides the sign at nearly every pixel, and shape gets almost no gradient.

    Only labels in metres under a head in metres have a scale. The others drop the |m| term, and
    are weighted down where their logarithm has a deviation above `max_spread`, as under a sky.
    """

    loss_name = 'loss_detail'

    def __init__(
        self,
        scale_weight: float = 0.5,
        gradient_weight: float = 1.0,
        scales: int = 5,
        max_spread: float = 0.4,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__(loss_weight)
        self.scale_weight, self.gradient_weight = scale_weight, gradient_weight
        self.scales, self.max_spread = scales, max_spread

    def forward(
        self,
        prediction: Tensor,
        target: Tensor,
        predicted: str = METRES,
        labelled: Sequence[str] | None = None,
    ) -> Tensor:
        """`labelled` is the kind of each image's label; by default the prediction's."""
        kinds = labelled or [predicted] * len(target)
        in_metres = target.new_tensor([kind == METRES for kind in kinds]).view(-1, 1, 1, 1).bool()
        valid = target.isfinite() & ((target > 0) | ~in_metres)
        target = target.where(valid, 1.0)
        sky = (_SKY * _mean(target, valid)).clamp(min=_FLOOR)
        log_depth = torch.where(in_metres, target.log(), -target.maximum(sky).log())
        log_target = log_depth if predicted == METRES else -log_depth
        error = (prediction.where(valid, 1.0) + _FLOOR**2).log() - log_target
        scale_error = _mean(error, valid)
        shape = _mean((error - scale_error).abs(), valid)
        shape = shape + self.gradient_weight * _neighbour_steps(error, valid, self.scales)
        spread = _mean((log_depth - _mean(log_depth, valid)) ** 2, valid).sqrt()
        losses = torch.where(
            in_metres & (predicted == METRES),
            shape + self.scale_weight * scale_error.abs(),
            shape * self.max_spread / spread.clamp(min=self.max_spread),
        )
        return self._average(losses, valid)
