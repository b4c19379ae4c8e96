import math

import pytest
import torch
from helpers import tiny_model
from hypothesis import given
from hypothesis import strategies as st
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from mmbanks.kinds import METRES, RELATIVE
from mmbanks.models.losses import (
    DetailLoss,
    GradientMatchingLoss,
    MaskedL1Loss,
    MaskedSILogLoss,
    ScaleShiftInvariantLoss,
)

NAN = math.nan
every_loss = pytest.mark.parametrize(
    'loss',
    [
        MaskedL1Loss(),
        MaskedL1Loss(log=True),
        MaskedSILogLoss(),
        ScaleShiftInvariantLoss(),
        ScaleShiftInvariantLoss(trim=0.2),
        GradientMatchingLoss(),
        DetailLoss(),
    ],
)


def row(*values):
    return torch.tensor(values, dtype=torch.float32).view(1, 1, 1, -1)


def value_and_gradient(loss, prediction, target):
    prediction = prediction.clone().requires_grad_()
    value = loss(prediction, target)
    return value, torch.autograd.grad(value, prediction)[0]


@pytest.mark.parametrize(
    'loss, prediction, target, expected',
    [
        (MaskedL1Loss(loss_weight=2), (1, 2, 9, 1), (2, 4, NAN, 0), 2 * (1 + 2 + 1) / 3),
        (MaskedL1Loss(log=True), (1, 8, 9, 1), (2, 2, NAN, 0), 1.5 * math.log(2)),
        (MaskedSILogLoss(0.5), (1, math.e**2), (1, 1), math.sqrt(2 - 0.5)),
        # Standardised: (-1.5, 0, 1.5) against (-0.75, 0, 2.25).
        (ScaleShiftInvariantLoss(), (1, 2, 3, 50), (0, 1, 4, NAN), 0.5),
        (GradientMatchingLoss(scales=1), (1, 2, 3, 50), (0, 1, 4, NAN), 0.5),
        # Standardised: (-2, -1, 0, 1, 2) / 1.2 against (-2, -1, 0, 1, 8) / 2.4; the last is cut.
        (ScaleShiftInvariantLoss(trim=0.2), (1, 2, 3, 4, 5), (1, 2, 3, 4, 11), 4 / 2.4 / 4),
        # Log errors (1, 1, 4) about a mean of 2: shape 4 / 3, scale 2, steps 3 / 3 and 3 / 2.
        (DetailLoss(scales=2), (math.e, math.e, math.e**4, 9), (1, 1, 1, 0), 4 / 3 + 1 + 1 + 1.5),
        # The errors (-2, -1, 0, 1, -4) / 2.4 step by 8 / 2.4 in all, and at stride 2 by 6 / 2.4.
        (GradientMatchingLoss(scales=2), (1, 2, 3, 4, 5), (1, 2, 3, 4, 11), (8 / 5 + 6 / 3) / 2.4),
    ],
)
def test_values_by_hand(loss, prediction, target, expected):
    assert float(loss(row(*prediction), row(*target))) == pytest.approx(expected, rel=1e-5)


@every_loss
@given(
    share=st.sampled_from([0, 0.01, 0.05, 0.5]), marker=st.sampled_from([NAN, math.inf, -math.inf])
)
def test_invalid_pixels_change_nothing(loss, share, marker):
    prediction, target = torch.rand(2, 2, 1, 9, 12) + 0.1
    valid = torch.rand(target.shape) < share
    value, gradient = value_and_gradient(loss, prediction, target.where(valid, marker))
    assert value.isfinite() and gradient.isfinite().all() and not gradient[~valid].any()
    assert value == loss(prediction.where(valid, 77), target.where(valid, NAN))


@every_loss
def test_perfect_constant_and_empty_labels(loss):
    target = torch.rand(1, 1, 8, 8) + 0.1
    for prediction, truth in (
        (target, target),
        (target * 0 + 2, target * 0 + 2),
        (target, target * NAN),
    ):
        value, gradient = value_and_gradient(loss, prediction, truth)
        assert value < 1e-5 and gradient.isfinite().all()
    other = torch.rand(2, 1, 8, 8)
    torch.testing.assert_close(
        loss(other, torch.cat([target, target * NAN])), loss(other[:1], target)
    )


@pytest.mark.parametrize('loss', [ScaleShiftInvariantLoss(), GradientMatchingLoss()])
@given(scale=st.floats(0.1, 255), shift=st.floats(-5, 5))
def test_scale_and_shift_do_not_matter(loss, scale, shift):
    prediction, target = torch.rand(2, 2, 1, 9, 12).double()
    torch.testing.assert_close(loss(prediction * scale + shift, target), loss(prediction, target))


def test_only_metres_under_a_head_in_metres_have_a_scale():
    depth, loss = torch.rand(1, 1, 6, 8) + 2, DetailLoss()
    both = torch.cat([depth, 7 / depth])
    mixed = loss(3 * depth.repeat(2, 1, 1, 1), both, METRES, [METRES, RELATIVE])
    assert float(mixed) == pytest.approx(0.5 * math.log(3) / 2, abs=1e-5)
    assert loss(3 / depth.repeat(2, 1, 1, 1), both, RELATIVE, [METRES, RELATIVE]) < 1e-5


def test_the_sky_is_far_and_a_wide_range_is_weighted_down():
    # The sky counts as 0.02 of the mean of 0.5, so the logarithms are ln 100 apart.
    value, gradient = value_and_gradient(
        lambda *maps: DetailLoss(scales=0)(*maps, RELATIVE), row(1, 1), row(1, 0)
    )
    half = math.log(100) / 2
    assert float(value.detach()) == pytest.approx(half * 0.4 / half) and gradient[0, 0, 0, 1] > 0


def test_the_head_tells_the_loss_each_labels_kind():
    depth, head = torch.rand(1, 6, 8) + 2, tiny_model('depth/vits_bank_nyu_cpu.py').decode_head
    samples = [
        SegDataSample(gt_depth_map=PixelData(data=label), metainfo=dict(depth_kind=kind))
        for label, kind in ((depth, METRES), (7 / depth, RELATIVE))
    ]
    assert head.loss_by_feat(torch.stack([depth, depth]), samples)['loss_detail'] < 1e-5
