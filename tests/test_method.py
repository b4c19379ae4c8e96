"""`mmbanks.nn` against the paper's equations, written out here with PyTorch's own operations."""

import re
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from helpers import ROOT

from mmbanks.nn import BankDecoder, Banks, FeatureGate, GuidedSampler

CHANNELS = [3, 5, 7, 9]
SIZES = [(13, 18), (7, 9), (4, 5), (2, 3)]


def maps():
    return [torch.randn(2, c, *size).double() for c, size in zip(CHANNELS, SIZES, strict=True)]


def lively(module):
    """With weights large enough that every gate and offset matters."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=max(parameter[0].numel(), 4) ** -0.5)
    return module.double()


def bilinear(x, size):
    return F.interpolate(x, tuple(size), mode='bilinear')


def unit(weights, x):
    return x + weights.conv2(weights.conv1(x.relu()).relu())


def sample(x, offsets):
    """Each group of channels is read at the plain grid plus its (x, y) offset in input pixels."""
    groups = offsets.shape[1] // 2
    identity = torch.eye(2, 3).double().expand(len(x), 2, 3)
    grid = F.affine_grid(identity, offsets.shape, align_corners=False)
    pixel = 2 / torch.tensor(x.shape[:1:-1]).double()
    moves = (offsets[:, [g, groups + g]].permute(0, 2, 3, 1) * pixel for g in range(groups))
    parts = [
        F.grid_sample(part, grid + move, padding_mode='border', align_corners=False)
        for part, move in zip(x.chunk(groups, 1), moves, strict=True)
    ]
    return torch.cat(parts, 1)


def decoder_by_equations(decoder, features, bound):
    def guided(weights, x, guide, size):  # eq. 6
        offsets = bilinear(0.25 * weights.offset(guide), size)
        return sample(x, bound * (offsets / bound).tanh() if bound else offsets)

    levels, feature_bank, sampling_bank = features, features.feature_bank, features.sampling_bank
    x = None
    for level, block in zip((3, 2, 1, 0), decoder.blocks, strict=True):
        skip = decoder.adapt[level](levels[level])
        x = unit(block.unit, skip if x is None else x + unit(block.skip_unit, skip))
        both = torch.cat([bilinear(feature_bank, x.shape[2:]), x], 1)
        x = x * 2 * block.gate.conv(both).sigmoid()  # eq. 4 and 5
        guide = guided(block.upsampler.down, sampling_bank, x, SIZES[max(level - 1, 0)])  # eq. 7
        x = guided(block.upsampler.up, x, guide, SIZES[level - 1] if level else (26, 36))
    return x


@pytest.mark.parametrize('bound', [None, 0.1])
def test_a_whole_decoder_equals_the_papers_equations(bound):
    features = lively(Banks(CHANNELS, 6))(maps())
    decoder = lively(BankDecoder(CHANNELS, 8, bank_channels=6, max_offset=bound))
    torch.testing.assert_close(decoder(features), decoder_by_equations(decoder, features, bound))


def test_forward_hooks_fire_on_every_sampler_and_gate():
    decoder, fired = BankDecoder(CHANNELS).double(), []
    parts = [m for m in decoder.modules() if isinstance(m, GuidedSampler | FeatureGate)]
    for part in parts:
        part.register_forward_hook(lambda module, *_: fired.append(module))
    decoder(Banks(CHANNELS).double()(maps()))
    assert len(fired) == 12 and set(fired) == set(parts)


def test_the_example_on_a_timm_backbone_runs_without_the_host():
    page = (ROOT / 'docs/method.md').read_text(encoding='utf-8')
    check = """
import sys
assert logits.shape == (2, 21, 112, 112) and banks.sampling_bank.reduce.weight.grad.any()
assert not {'mmengine', 'mmcv', 'mmseg'} & set(sys.modules)
"""
    example = re.search(r'```python\n(.*?)```', page, re.S)[1]
    subprocess.run([sys.executable, '-c', example + check], check=True)
