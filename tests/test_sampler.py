import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from helpers import relative_error
from hypothesis import given
from hypothesis import strategies as st
from mmseg.registry import MODELS

from mmbanks.errors import InputError
from mmbanks.nn.resampling import resample, resample_by_gather, resample_by_grid, resample_by_index

sides = st.integers(1, 12)
every_path = pytest.mark.parametrize(
    'path', [resample_by_gather, resample_by_grid, resample_by_index]
)


def per_pixel(x, offsets):
    """The definition, one output value at a time."""
    _, channels, h, w = x.shape
    groups, (height, width) = offsets.shape[1] // 2, offsets.shape[2:]
    out = x.new_zeros(len(x), channels, height, width)
    for n, c, i, j in itertools.product(*map(range, out.shape)):
        group = c * groups // channels
        u = min(max((j + 0.5) * w / width - 0.5 + float(offsets[n, group, i, j]), 0), w - 1)
        v = min(
            max((i + 0.5) * h / height - 0.5 + float(offsets[n, groups + group, i, j]), 0), h - 1
        )
        for row, column in itertools.product(range(h), range(w)):
            share = max(0, 1 - abs(u - column)) * max(0, 1 - abs(v - row))
            out[n, c, i, j] += share * x[n, c, row, column]
    return out


def test_half_a_pixel_right_and_one_down_on_a_ramp():
    sampler = MODELS.build(dict(type='GuidedSampler', guide_channels=1, groups=1))
    sampler.offset.bias.data = torch.tensor([2.0, 4.0])  # times 0.25
    out = sampler(torch.arange(9.0).view(1, 1, 3, 3), torch.zeros(1, 1, 3, 3))
    assert out[0, 0].tolist() == [[3.5, 4.5, 5], [6.5, 7.5, 8], [6.5, 7.5, 8]]


@every_path
@pytest.mark.parametrize('size', [(5, 7), (2, 3)])
def test_matches_the_per_pixel_definition(path, size):
    x, offsets = torch.randn(2, 4, 3, 4).double(), 2 * torch.randn(2, 4, *size).double()
    torch.testing.assert_close(path(x, offsets, False), per_pixel(x, offsets))


@every_path
@given(old=st.tuples(sides, sides), new=st.tuples(sides, sides), align=st.booleans())
def test_zero_offsets_are_bilinear_resizing(path, old, new, align):
    x = torch.randn(2, 4, *old)
    expected = F.interpolate(x, new, mode='bilinear', align_corners=align)
    torch.testing.assert_close(path(x, torch.zeros(2, 4, *new), align), expected, atol=1e-5, rtol=0)


@every_path
@pytest.mark.parametrize(
    'old, new', [((19, 19), (37, 37)), ((37, 37), (19, 19)), ((9, 11), (18, 21)), ((1, 1), (3, 5))]
)
def test_zero_offsets_at_the_sizes_of_the_models(path, old, new):
    x = torch.randn(1, 8, *old)
    assert (
        relative_error(
            path(x, torch.zeros(1, 8, *new), False), F.interpolate(x, new, mode='bilinear')
        )
        < 1e-5
    )


@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16])
def test_half_precision_keeps_fine_stripes(dtype):
    stripes = (torch.arange(1024.0) % 2).expand(1, 4, 2, 1024)
    with torch.autocast('cpu', dtype):
        out = resample(stripes.to(dtype), torch.zeros(1, 8, 4, 2048, dtype=dtype), False)
    assert out.dtype == dtype
    assert out.float().equal(F.interpolate(stripes, (4, 2048), mode='bilinear'))


@pytest.mark.parametrize('size', [(7, 6), (2, 3)])
def test_gradcheck(size):
    sampler = MODELS.build(dict(type='GuidedSampler', guide_channels=3, groups=2)).double()
    torch.nn.init.normal_(sampler.offset.weight)
    x, guide = (torch.randn(2, c, 4, 3).double().requires_grad_() for c in (4, 3))
    assert torch.autograd.gradcheck(lambda *inputs: sampler(*inputs, size), (x, guide))


def outputs_and_gradients(path, x, offsets, grad):
    inputs = [t.clone().requires_grad_() for t in (x, offsets)]
    out = path(*inputs, False)
    return out, *torch.autograd.grad(out, inputs, grad.to(out.dtype))


@given(old=st.tuples(sides, sides), new=st.tuples(sides, sides), groups=st.sampled_from([1, 2, 4]))
def test_fast_path_equals_grid_sample_with_gradients(old, new, groups):
    tensors = [
        torch.randn(2, c, *size).double() for c, size in ((8, old), (2 * groups, new), (8, new))
    ]
    torch.testing.assert_close(
        *(outputs_and_gradients(p, *tensors) for p in (resample_by_gather, resample_by_grid))
    )


def test_bfloat16_gradients_are_close_to_float32():
    x, offsets, grad = (
        torch.randn(2, 64, 9, 11).bfloat16(),
        torch.randn(2, 8, 18, 22),
        torch.randn(2, 64, 18, 22),
    )
    fast = outputs_and_gradients(resample_by_gather, x, offsets, grad)
    plain = outputs_and_gradients(resample_by_grid, x.float(), offsets, grad)
    assert max(map(relative_error, fast, plain, strict=True)) < 0.02


@pytest.mark.parametrize('gather', [True, False])
@given(
    values=st.lists(
        st.sampled_from([math.nan, math.inf, -math.inf, 3e38, -1e10, 0.3]), min_size=24, max_size=24
    )
)
def test_any_offsets_stay_inside_the_input(gather, values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('mmbanks.nn.resampling.is_eager_cpu', lambda _: gather)
        x, offsets = torch.rand(1, 2, 3, 3), torch.tensor(values).view(1, 2, 3, 4)
        out, *gradients = outputs_and_gradients(resample, x, offsets, torch.ones(1, 2, 3, 4))
    assert x.min() - 1e-6 <= out.min() and out.max() <= x.max() + 1e-6
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_a_graph_reads_nothing_outside_for_any_offset():
    x = torch.rand(1, 2, 3, 3)
    offsets = torch.tensor([math.nan, math.inf, -math.inf, 3e38]).repeat(1, 2, 3, 1)
    out = resample_by_index(x, offsets, False)
    assert out[..., 0].isnan().all()
    torch.testing.assert_close(out[..., 1:], resample_by_grid(x, offsets, False)[..., 1:])


def test_empty_batch_and_bad_groups():
    sampler = MODELS.build(dict(type='GuidedSampler', guide_channels=2, groups=4))
    assert sampler(torch.zeros(0, 4, 2, 2), torch.zeros(0, 2, 5, 5)).shape == (0, 4, 5, 5)
    with pytest.raises(InputError, match='groups=4 must divide the 6'):
        sampler(torch.zeros(1, 6, 2, 2), torch.zeros(1, 2, 5, 5))
