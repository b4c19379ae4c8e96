import pytest
import torch
import torch.nn.functional as F
from helpers import CONFIGS, SWITCHES, relative_error, tiny_model

from mmbanks.engine.configs import read_config
from mmbanks.engine.footprint import footprint
from mmbanks.errors import InputError
from mmbanks.networks import attention
from mmbanks.networks.neck import BankNeck
from mmbanks.networks.precision import cast_weights_once, set_precision
from mmbanks.networks.vit_block import Residual
from mmbanks.nn.decoder import BankUpsampler, FeatureGate


def bilinear(x, size):
    return F.interpolate(x, size, mode='bilinear')


def test_neck_equals_resize_concatenate_project():
    neck = BankNeck([3, 5, 7, 9], bank_channels=6)
    set_precision(neck, 'float32')
    maps = [
        torch.randn(2, c, *size)
        for c, size in zip([3, 5, 7, 9], [(19, 22), (10, 11), (5, 6), (3, 3)], strict=True)
    ]
    out = neck(maps)
    torch.testing.assert_close(list(out), maps)
    stacked = torch.cat([bilinear(x, (19, 22)) for x in maps], dim=1)
    for bank, block in zip(
        (out.feature_bank, out.sampling_bank), (neck.feature_bank, neck.sampling_bank), strict=True
    ):
        weight = torch.cat([conv.weight for conv in block.project], dim=1)
        projected = F.conv2d(stacked, weight, block.project[0].bias)
        torch.testing.assert_close(
            bank, projected + block.reduce(block.expand(projected.relu()).relu())
        )


@pytest.mark.parametrize('size, last', [((9, 11), False), ((36, 44), True)])
def test_upsampler_equals_equation_7(size, last):
    block = BankUpsampler(8, 6, groups=4, guided_down=True, align_corners=False).double()
    for parameter in block.parameters():
        torch.nn.init.normal_(parameter)
    x, bank = torch.randn(2, 8, 5, 6).double(), torch.randn(2, 6, 18, 22).double()
    guide = block.down(bank, x, (18, 22) if last else size)
    torch.testing.assert_close(block(x, bank, size, last), block.up(x, guide, size))


@pytest.mark.parametrize(
    'name, squash',
    [
        ('literal', lambda z: z),
        ('sigmoid', lambda z: 2 / (1 + (-z).exp())),
        ('bounded', lambda z: 0.5 + 1 / (1 + (-z / 2).exp())),
    ],
)
def test_gate_equals_equations_4_and_5(name, squash):
    gate, x, bank = FeatureGate(4, 3, name, False), torch.randn(1, 4, 5, 5), torch.randn(1, 3, 9, 9)
    assert relative_error(gate(x, bank), x) < 0.02
    torch.nn.init.normal_(gate.conv.weight)
    torch.testing.assert_close(
        gate(x, bank), x * squash(gate.conv(torch.cat([bilinear(bank, (5, 5)), x], 1)))
    )


@pytest.mark.parametrize('config', ['depth/vits_bank_nyu.py', 'segmentation/vits_bank_nyu40.py'])
@pytest.mark.parametrize('switches', SWITCHES)
@pytest.mark.parametrize(
    'precision, light', [('float32', False), ('bfloat16', False), ('auto', True)]
)
def test_every_parameter_gets_a_gradient(config, switches, precision, light):
    model = tiny_model(config, switches, **{'decode_head.light': light})
    set_precision(model, precision)
    out = model(torch.randn(2, 3, 70, 98))
    assert out.dtype == torch.float32
    out.square().mean().backward()
    assert [n for n, p in model.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_a_light_head_equals_its_formula():
    model = tiny_model(switches='none', **{'decode_head.light': True}).eval()
    set_precision(model, 'float32')
    head, maps = model.decode_head, model.extract_feat(torch.randn(1, 3, 56, 84))[:4]
    skips = [
        torch.einsum('oc,nchw->nohw', conv.weight[..., 0, 0], x)
        for conv, x in zip(head.decoder.adapt, maps, strict=True)
    ]
    first, second, third, last = head.decoder.blocks
    x = first.output_conv(bilinear(first.unit(skips[3]), (4, 6)))
    x = second.output_conv(bilinear(second.unit(x + second.skip_unit(skips[2])), (8, 12)))
    x = third.output_conv(bilinear(x + skips[1], (16, 24)))
    x = last.output_conv(bilinear(x + skips[0], (32, 48)))
    torch.testing.assert_close(head(maps), head.conv_seg(head.task.conv1(x).relu()).exp())


def test_reduced_precision_is_close_and_has_no_bands():
    model, x = tiny_model().eval(), torch.randn(1, 3, 98, 126)
    set_precision(model, 'float32')
    exact = model(x)
    set_precision(model, 'bfloat16')
    reduced = model(x)
    assert reduced.shape == (1, 1, 98, 126)
    assert 0 < relative_error(reduced, exact) < 0.01
    assert len(reduced.unique()) > 20 * len(reduced.bfloat16().unique())
    cast_weights_once(model, x.device)
    assert model(x).equal(reduced)


@pytest.mark.parametrize('block_scores', [2**22, 2**10])
def test_blockwise_attention_equals_pytorchs_with_gradients(block_scores, monkeypatch):
    monkeypatch.setattr(attention, '_BLOCK_SCORES', block_scores)
    inputs = [torch.randn(1, 3, 50, 8).double().requires_grad_() for _ in range(3)]
    grad = torch.randn(1, 3, 50, 8).double()
    outs = attention.blockwise_attention(*inputs), F.scaled_dot_product_attention(*inputs)
    torch.testing.assert_close(*((out, *torch.autograd.grad(out, inputs, grad)) for out in outs))


@pytest.mark.parametrize('spread', [1, 30])  # the second overflows a plain exponential
def test_attention_without_gradients_equals_pytorchs(spread):
    query, key, value = (torch.randn(1, 3, 50, 8) for _ in range(3))
    query, key = query * spread, key + 20
    with torch.no_grad():
        actual = attention.blockwise_attention(query, key, value)
    expected = F.scaled_dot_product_attention(query.double(), key.double(), value.double())
    assert relative_error(actual, expected) < 1e-3


def test_a_dropped_branch_keeps_its_mean_and_is_whole_in_evaluation():
    residual, ones = Residual(4, drop_rate=0.25), torch.ones(4000, 2, 4)
    added = (residual(ones, ones) - ones).flatten(1).detach()
    assert added.unique().tolist() == pytest.approx([0, 4 / 3]) and (added == added[:, :1]).all()
    assert float(added.mean()) == pytest.approx(1, abs=0.03)
    assert (residual.eval()(ones, ones) == 2).all()


def test_compiles_as_one_graph():
    model, x = tiny_model(), torch.randn(1, 3, 56, 70)
    set_precision(model, 'float32')
    assert relative_error(torch.compile(model, fullgraph=True, backend='eager')(x), model(x)) < 1e-5


def test_activation_checkpointing_changes_no_gradient():
    x, gradients = torch.randn(1, 3, 56, 56), []
    for with_cp in (False, True):
        torch.manual_seed(0)
        model = tiny_model(**{'backbone.with_cp': with_cp})
        model(x).sum().backward()
        gradients.append([p.grad for p in model.parameters()])
    torch.testing.assert_close(*gradients)


def test_frozen_encoder_stays_frozen():
    model = tiny_model(**{'backbone.frozen_stages': 4})
    assert model.backbone.eval() is model.backbone
    model.train()
    assert not model.backbone.layers[0].training
    assert not any(x.requires_grad for x in model.backbone(torch.randn(1, 3, 28, 28)))


@pytest.mark.parametrize(
    'options, message',
    [
        ({'neck.in_channels': [48] * 4}, r'The neck has in_channels=\[48.*\[32'),
        ({'backbone.out_indices': (1, 3)}, r'given maps with \[32, 32\] channels'),
        ({'decode_head.in_channels': [8] * 4}, 'The decoder has in_channels'),
        ({'neck.bank_channels': 8}, 'bank_channels=8 but'),
        ({'neck.feature_bank': False}, 'need a neck with feature_bank=True'),
        ({'decode_head.guided_up': False, 'decode_head.guided_down': False}, 'sampling_bank=False'),
        ({'decode_head.guided_up': False}, 'guided_down=True needs guided_up'),
        ({'decode_head.gate': 'tanh'}, 'gate must be one of'),
    ],
)
def test_mismatches_are_named(options, message):
    with pytest.raises(InputError, match=message):
        tiny_model(**options)(torch.randn(1, 3, 28, 28))


def test_encoder_refuses_to_pad():
    with pytest.raises(InputError, match='multiples of 14, not 30x28'):
        tiny_model()(torch.randn(1, 3, 30, 28))


@pytest.mark.parametrize(
    'encoder, parameters, gflops, banked_parameters, banked_gflops',
    [
        ('vits', 24.79, 80.30, 24.99, 83.79),
        ('vitb', 97.47, 311.0, 98.20, 331.7),
        ('repvit-m1', 20.10, 253.2, 21.11, 261.4),
        ('repvit-m2', 35.21, 289.6, 36.42, 299.7),
    ],
)
def test_footprint_against_table_3(encoder, parameters, gflops, banked_parameters, banked_gflops):
    plain, banked = (
        footprint(read_config(str(CONFIGS / 'depth' / f'{encoder}_{name}_nyu.py')), 518)
        for name in ('dpt', 'bank')
    )
    assert (plain.parameters + plain.unused_unit) / 1e6 == pytest.approx(parameters, rel=0.01)
    assert 0 < (banked.parameters - plain.parameters) / 1e6 <= banked_parameters - parameters
    assert 0 < (banked.flops - plain.flops) / 1e9 <= banked_gflops - gflops
    if encoder.startswith('vit'):
        width = dict(vits=384, vitb=768)[encoder]
        assert plain.flops / 1e9 == pytest.approx(gflops, rel=0.02)
        assert plain.attention_flops == 12 * 4 * 1370**2 * width


@pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a CUDA GPU')
@pytest.mark.parametrize('precision, tolerance', [('float32', 5e-3), ('auto', 0.1)])
def test_cuda_agrees_with_the_cpu(precision, tolerance):
    model, x, results = tiny_model(), torch.randn(2, 3, 70, 98), []
    for device, setting in (('cpu', 'float32'), ('cuda', precision)):
        set_precision(model.to(device), setting)
        out = model(x.to(device))
        gradients = torch.autograd.grad(out.mean(), list(model.parameters()))
        results.append((out.cpu(), torch.cat([g.flatten() for g in gradients]).cpu()))
    assert max(map(relative_error, results[1], results[0], strict=True)) < tolerance
