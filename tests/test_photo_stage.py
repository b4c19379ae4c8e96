from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from helpers import tiny_model
from mmengine import Config, MessageHub
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from mmbanks.engine.saturation_hook import SaturationHook
from mmbanks.errors import InputError
from mmbanks.models.loading import build_described, build_model
from mmbanks.networks.precision import set_precision
from mmbanks.nn import FeatureGate, GuidedSampler, PhotoSampler, recording
from mmbanks.weights.description import Description

SHARP = 'depth/vits_bank_nyu_cpu.py'


def inputs(values):
    return values, torch.randn(1, 5, *values.shape[2:]), torch.randn(1, 16, 7, 9)


def test_the_last_sampling_starts_as_bilinear_resizing_and_moves_by_its_offsets():
    sampler, ramp = PhotoSampler(5), torch.arange(9.0).expand(1, 1, 7, 9)
    torch.nn.init.zeros_(sampler.offset.weight)
    plain = F.interpolate(ramp, (14, 18), mode='bilinear')
    torch.testing.assert_close(sampler(*inputs(ramp)), plain)
    sampler.offset.bias.data[:4] = torch.tensor(0.25).atanh()  # one pixel to the right
    torch.testing.assert_close(sampler(*inputs(ramp))[..., 1:], (plain + 1).clamp(max=8)[..., 1:])


def test_no_photo_can_print_texture_into_flat_depth():
    sampler = PhotoSampler(5)
    torch.nn.init.normal_(sampler.offset.weight, std=10)
    flat = sampler(*inputs(torch.full((1, 1, 8, 10), 2.5)))
    torch.testing.assert_close(flat, torch.full((1, 1, 14, 18), 2.5))


def test_edges_inside_a_patch_are_learnt_from_the_photo():
    """The backbone's maps are constant, so only the photo stage can know where the edge is."""
    model = tiny_model(SHARP)
    set_precision(model, 'float32')
    maps = [torch.zeros(8, 32, 1, 2)] * 4
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(150):
        is_far = (torch.arange(28) > torch.randint(6, 22, (8, 1, 1, 1))).expand(8, 1, 14, 28)
        photo = is_far.expand(8, 3, 14, 28).float() - 0.5
        error = (model.decode_head(model.neck([*maps, photo])).log() - 1.0 * is_far).abs().mean()
        optimizer.zero_grad()
        error.backward()
        optimizer.step()
    assert error < 0.07  # half of what the best fixed edge scores


@pytest.mark.parametrize('shape', [(64, 96), (65, 97)])
def test_a_stock_backbone_under_the_stock_segmentor(shape):
    levels = [64, 128, 256, 512]
    parts = dict(
        backbone=dict(type='WithPhoto', backbone=dict(type='ResNet', depth=18)),
        neck=dict(type='BankNeck', in_channels=levels, photo_stage=True),
        decode_head=dict(
            type='BankRefineHead', in_channels=levels, num_classes=5, photo_stage=True
        ),
        auxiliary_head=dict(type='FCNHead', in_channels=512, channels=8, num_classes=5),
    )
    cfg = Config(dict(model=dict(type='EncoderDecoder', test_cfg=dict(mode='whole'), **parts)))
    model, x = build_model(cfg), torch.randn(2, 3, *shape)
    samples = [SegDataSample(gt_sem_seg=PixelData(data=torch.randint(5, (1, *shape))))] * 2
    model.parse_losses(model.loss(x, samples))[0].backward()
    assert all(p.grad.any() for p in model.parameters() if p.ndim == 4 and p.shape[2] == 4)
    assert 'backbone.conv1.weight' in model.state_dict()
    rebuilt = build_described(Description.from_config(cfg, model, {}), 'model')
    rebuilt.load_state_dict(model.state_dict(), strict=False)
    assert rebuilt.eval()(x).equal(model.eval()(x)) and model(x).shape == (2, 5, 64, 96)


@pytest.mark.parametrize(
    'option, message',
    [('backbone.with_photo', 'does not pass the photo on'), ('neck.photo_stage', 'on the neck')],
)
def test_half_a_photo_stage_is_named(option, message):
    with pytest.raises(InputError, match=message):
        tiny_model(SHARP, **{option: False})(torch.randn(1, 3, 28, 28))


@pytest.mark.parametrize('max_offset, moved, saturated', [(0.75, 0.75, 0.5), (None, 3, 3 / 8 / 2)])
def test_offsets_are_bounded_and_their_saturation_is_seen(max_offset, moved, saturated):
    sampler = GuidedSampler(1, groups=1, max_offset=max_offset)
    sampler.offset.bias.data[0] = 12  # three pixels to the right
    with recording(sampler) as record:
        out = sampler(torch.arange(8.0).expand(1, 1, 2, 8), torch.zeros(1, 1, 2, 8))
    assert float(out[0, 0, 0, 0].detach()) == pytest.approx(moved, abs=1e-3)
    assert record.saturated == {'': saturated}


@pytest.mark.parametrize('kind, lowest', [('sigmoid', 0), ('bounded', 0.5)])
def test_a_bounded_gate_cannot_shut(kind, lowest):
    gate, x = FeatureGate(4, 1, kind, False), torch.ones(1, 4, 2, 2)
    gate.conv.bias.data[0] = -1000
    with recording(gate) as record:
        factors = gate(x, x[:, :1])[0, :, 0, 0].tolist()
    assert factors == pytest.approx([lowest, 1, 1, 1], abs=0.01)
    assert record.saturated == {'': 0.25}


def test_the_offsets_send_no_gradient_into_the_values():
    sampler, values = PhotoSampler(5), (0.01 * torch.randn(1, 1, 7, 9)).requires_grad_()
    offsets = []
    sampler.bound.register_forward_hook(lambda *args: offsets.append(args[2]))
    sampler(*inputs(values))
    assert torch.autograd.grad(offsets[0].sum(), values, allow_unused=True) == (None,)


def test_the_log_shows_the_worst_block():
    model, hook = tiny_model(SHARP), SaturationHook(interval=1)
    model.decode_head.decoder.blocks[2].gate.conv.bias.data[:4] = 1000  # of 16 channels
    runner = SimpleNamespace(iter=0, model=model, message_hub=MessageHub('saturation'))
    hook.before_train_iter(runner, 0)
    model(torch.randn(1, 3, 28, 28))
    hook.after_train_iter(runner, 0)
    logged = {key: values.current() for key, values in runner.message_hub.log_scalars.items()}
    assert logged == {'train/saturated_gates': 0.25, 'train/saturated_offsets': 0}
