import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmbanks.errors import InputError
from mmbanks.evaluation.boundary import boundary_f1
from mmbanks.evaluation.crops import crop_window
from mmbanks.evaluation.depth_metric import StreamingDepthMetric
from mmbanks.evaluation.edges import edge_f1
from mmbanks.kinds import METRES, RELATIVE

NAN = math.nan


def sample(prediction, truth, predicted=METRES, labelled=METRES, **extra):
    maps = (
        dict(data=torch.tensor(np.atleast_2d(x), dtype=torch.float32)[None])
        for x in (prediction, truth)
    )
    return (
        dict(
            pred_depth_map=next(maps),
            gt_depth_map=next(maps),
            pred_kind=predicted,
            depth_kind=labelled,
            depth_range=(1e-3, 10),
        )
        | extra
    )


def score(*samples, **options):
    metric = StreamingDepthMetric(**options)
    metric.process(None, samples)
    return metric.evaluate(len(samples))


def test_every_score_by_hand():
    scores = score(sample([1, 2.5, 2, 7, 5], [1, 2, 4, 4, NAN]))
    logs = [0, math.log(1.25), math.log(0.5), math.log(1.75)]
    assert scores.pop('protocol') == '0.001 to 10 metres, no alignment, no crop, mean over 1 images'
    assert scores.pop('edge_f1') > 0
    assert scores == pytest.approx(
        dict(
            d1=1 / 4,  # a ratio of exactly 1.25 is outside
            d2=2 / 4,
            d3=3 / 4,
            abs_rel=(0.25 + 0.5 + 0.75) / 4,
            sq_rel=(0.125 + 1 + 2.25) / 4,
            rmse=math.sqrt((0.25 + 4 + 9) / 4),
            rmse_log=math.sqrt(sum(e * e for e in logs) / 4),
            log10=math.log10(1.25 * 2 * 1.75) / 4,
            silog=100 * np.std(logs),
        ),
        rel=1e-6,
    )


def test_images_count_equally_and_empty_ones_are_reported():
    scores = score(sample([2], [1]), sample([1, 1, 1], [1, 1, 1]), sample([1], [NAN]))
    assert scores['abs_rel'] == 0.5
    assert '2 images (1 more have no valid pixel)' in scores['protocol']
    with pytest.raises(InputError, match='no score'):
        score(sample([1], [NAN]))


def test_predictions_are_clipped_to_the_range():
    assert score(sample([50], [5]))['abs_rel'] == 1


def test_alignment_by_hand():
    assert score(sample([1, 2, 9], [2, 4, 6]), align='median')['rmse'] == pytest.approx(4 / 3**0.5)
    # The line through (1, 1), (2, 3), (3, 2) is 1 + x / 2.
    assert score(sample([1, 2, 3], [1, 3, 2]), align='depth')['rmse'] == pytest.approx(0.5**0.5)
    assert score(sample([7, 7], [1, 3]), align='depth')['rmse'] == pytest.approx(1)


@given(scale=st.floats(0.1, 50), shift=st.floats(0, 3))
def test_alignment_undoes_scale_and_shift(scale, shift):
    truth = np.random.uniform(0.5, 9, (6, 7))
    inverse = scale / truth + shift
    for align, entry in [
        ('median', sample(scale * truth, truth)),
        ('depth', sample(scale * truth + shift, truth)),
        ('inverse', sample(1 / inverse, truth)),
        ('inverse', sample(inverse, truth, RELATIVE)),
        ('inverse', sample(truth, inverse, METRES, RELATIVE)),
    ]:
        assert score(entry, align=align)['abs_rel'] < 1e-4


@pytest.mark.parametrize('kinds', [(RELATIVE, METRES), (METRES, RELATIVE)])
@pytest.mark.parametrize('align', ['none', 'median', 'depth'])
def test_metres_and_inverse_depth_do_not_mix(kinds, align):
    with pytest.raises(InputError, match="align='inverse'"):
        score(sample([1], [1], *kinds), align=align)


def test_sky_in_relative_labels_is_not_divided_by():
    assert score(sample([0.1, 0.5, 1], [0, 1, 1], RELATIVE, RELATIVE))['abs_rel'] == 0.25


def test_crops():
    prediction = np.full((480, 640), 5.0)
    prediction[45:471, 41:601] = 1
    prediction[45, 41] = prediction[470, 600] = 2
    assert score(sample(prediction, np.ones((480, 640))), crop='eigen')['abs_rel'] == pytest.approx(
        2 / 426 / 560
    )
    assert crop_window('garg', (375, 1242)) == (slice(153, 371), slice(44, 1197))
    assert crop_window('eigen_kitti', (375, 1242)) == (slice(124, 342), slice(44, 1197))
    with pytest.raises(InputError, match='480x640'):
        score(sample([1], [1]), crop='eigen')


def test_sets_are_scored_apart():
    samples = sample([2], [1], dataset='a'), sample([1], [1], dataset='b', depth_range=(1e-3, 80))
    assert score(*samples, dataset='a')['a/abs_rel'] == 1
    assert score(*samples, dataset='b')['b/abs_rel'] == 0
    with pytest.raises(InputError, match='mix protocols'):
        score(*samples)


def test_faults_are_named():
    with pytest.raises(InputError, match='NaN'):
        score(sample([NAN], [1]))
    with pytest.raises(InputError, match='align must be one of'):
        StreamingDepthMetric(align='mean')
    with pytest.raises(TypeError):
        StreamingDepthMetric(corp='eigen')


def test_boundary_f1_by_hand():
    truth = np.ones((8, 8))
    truth[2:6, 2:6] = 2
    assert boundary_f1(truth, truth) == pytest.approx(1)
    assert boundary_f1(np.ones((8, 8)), truth) == 0
    # One pixel to the right: no vertical edge matches, and 3 of 4 pairs on the top and bottom.
    assert boundary_f1(np.roll(truth, 1, axis=1), truth) == pytest.approx(2 * 0.75 / 4)
    # A step of 1.1 passes the lowest three of the ten thresholds, which sum to 11.5.
    passed = 3 * 1.05 + 3 * 0.2 / 9
    assert boundary_f1(np.where(truth == 2, 1.1, 1), truth) == pytest.approx(passed / 11.5)
    holed, noisy = truth.copy(), truth.copy()
    holed[0, 0], noisy[0, 0] = NAN, 9
    assert boundary_f1(noisy, holed) == pytest.approx(1)


def walls(*columns, step=2.0, shape=(288, 384)):
    """Depth that steps back at each of `columns`."""
    return np.tile(step ** np.searchsorted(columns, np.arange(shape[1]), 'right'), (shape[0], 1))


@pytest.mark.parametrize(
    'prediction, expected',
    [
        (walls(100, 200), 1),
        (walls(101, 199), 1),
        (walls(102, 202), 0.5),  # an edge is two pixels wide, and one of them is within reach
        (walls(103, 203), 0),
        (walls(100), 2 / 3),
        (walls(100, 200, 250, 300), 2 / 3),
        (walls(100, 200, step=1.06), 1),
        (walls(100, 200, step=1.05), 0),
        (1 / walls(100, 200), 1),
    ],
)
def test_edge_f1_by_hand(prediction, expected):
    truth = walls(100, 200)
    for change in (np.asarray, np.transpose, lambda x: x.repeat(2, 0).repeat(2, 1)):
        assert edge_f1(change(prediction), change(truth)) == pytest.approx(expected)


def test_edges_beside_holes_and_outside_the_crop_do_not_count():
    truth = walls(100, 200)
    truth[:, 295:305] = NAN
    assert edge_f1(walls(100, 200, 300), truth) == 1
    frames = (walls(*columns, shape=(480, 640)) for columns in [(20, 300), (300, 500)])
    assert score(sample(*frames), crop='eigen')['edge_f1'] == pytest.approx(2 / 3)


def test_the_metric_reports_boundary_f1_when_asked():
    truth = np.pad(np.full((4, 4), 2.0), 2, constant_values=1)
    shifted = sample(np.roll(truth, 1, axis=1), truth)
    assert score(shifted, boundary=True)['boundary_f1'] == pytest.approx(2 * 0.75 / 4)


def test_a_skipped_sample_keeps_its_place_when_processes_merge():
    """Two processes get (a, a) and (b, padding); the host drops None before it trims."""
    metric = StreamingDepthMetric(dataset='a')
    names = 'a', 'b', 'a', 'a'
    metric.process(
        None, [sample([d], [1], dataset=n) for d, n in zip((2, 1, 1, 2), names, strict=True)]
    )
    metric.results = [result for result in metric.results if result is not None]
    assert metric.evaluate(3)['a/d1'] == 0.5
