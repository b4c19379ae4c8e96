import pytest
import torch
from helpers import mmbanks_command, relative_error, tiny_config, tiny_model
from safetensors.torch import load_file

import mmbanks
from mmbanks.engine import jobs
from mmbanks.engine.configs import read_config
from mmbanks.errors import InputError
from mmbanks.networks.encoders import read_dinov2
from mmbanks.networks.loading import read_model
from mmbanks.networks.low_rank import LowRankLinear, merge_low_rank
from mmbanks.networks.precision import set_precision
from mmbanks.scenes import render_scene

LOW_RANK = {'backbone.rank': 4, 'backbone.first_changed': 2}


def test_a_layer_adds_its_change_to_the_weight():
    linear, x = torch.nn.Linear(6, 5), torch.randn(2, 3, 6)
    layer = LowRankLinear(linear, 2)
    assert relative_error(layer(x), linear(x)) < 1e-6
    layer.low_rank_up.data.normal_()
    weight = linear.weight + layer.low_rank_up @ layer.low_rank_down
    assert relative_error(layer(x), x @ weight.T + linear.bias) < 1e-6


@torch.no_grad()
def test_merging_keeps_the_output_and_leaves_a_plain_network():
    model, x = tiny_model(**LOW_RANK).eval(), torch.randn(1, 3, 56, 70)
    set_precision(model, 'float32')
    before = model.backbone(x)[-1]
    for name, weight in model.named_parameters():
        if name.endswith('low_rank_up'):
            weight.normal_()
    changed = model.backbone(x)[-1]
    merge_low_rank(model)
    assert relative_error(changed, before) > 0.1
    assert relative_error(model.backbone(x)[-1], changed) < 1e-5
    assert model.state_dict().keys() == tiny_model().state_dict().keys()


@pytest.mark.parametrize('options', [dict(rank=-1), dict(rank=4, first_changed=4), dict(rank=2.5)])
def test_a_change_that_cannot_be_made_is_named(options):
    with pytest.raises(InputError, match='rank'):
        tiny_model(backbone=options)


def test_a_published_model_holds_only_what_the_hub_lacks(data, tmp_path):
    cfg = read_config(tiny_config(tmp_path, 'depth/vits_bank_nyu_cpu.py', data / 'nyu'))
    cfg.model.backbone.update(
        arch='small', weights='facebook/dinov2-small', out_indices=(2, 5, 8, 11), rank=16
    )
    cfg.model.backbone.first_changed, cfg.model.neck.in_channels = 10, [384] * 4
    best, published = jobs.train(cfg), tmp_path / 'model.safetensors'
    mmbanks_command('export', best, '-o', published)
    trained, hub = read_model(best)['state_dict'], read_dinov2('facebook/dinov2-small', 'backbone.')
    assert all(trained[key].equal(value) for key, value in hub.items() if value.ndim > 1)
    assert trained['backbone.layers.10.attn.qkv.low_rank_up'].any()
    assert 'backbone.layers.11.ln1.weight' in load_file(published)
    assert published.stat().st_size < 1e6
    photo = render_scene(0, 60, 80)[0]
    whole, small = (mmbanks.load(m, precision='float32')(photo).depth for m in (best, published))
    assert relative_error(small, whole) < 2e-3
    assert jobs.test(cfg, published)['abs_rel'] == pytest.approx(
        jobs.test(cfg, best)['abs_rel'], abs=2e-3
    )
