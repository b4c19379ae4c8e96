import pytest
import torch
from helpers import relative_error, tiny_config
from test_published_weights import random_depth_anything

from mmbanks.engine import jobs
from mmbanks.engine.configs import read_config
from mmbanks.errors import InputError
from mmbanks.models.fine_tuning import start_from
from mmbanks.models.loading import build_model
from mmbanks.networks.loading import read_model
from mmbanks.networks.precision import set_precision
from mmbanks.weights.description import network_of

TASK = ('task.', 'photo_sampler.', 'conv_seg.')


def start(config, source, classes=(), **options):
    """(the weights before, those after, the notices)."""
    cfg = read_config(config, {f'model.{key}': value for key, value in options.items()})
    model = build_model(cfg)
    before = {key: value.clone() for key, value in model.state_dict().items()}
    notices = start_from(model, network_of(cfg), classes, read_model(source), source)
    return before, model.state_dict(), notices


@pytest.mark.parametrize(
    'source, target, change, donor, fresh',
    [
        ('class', 'class', None, 'decode_head', ()),
        ('class', 'class', 'order', 'decode_head', ('conv_seg.',)),
        ('class', 'class', 'count', 'decode_head', ('conv_seg.',)),
        ('depth', 'depth', 'kind', 'decode_head', ('conv_seg.',)),
        ('depth', 'class', None, 'decode_head', TASK),
        ('class', 'depth', None, 'decode_head', TASK),
        ('joint', 'depth', None, 'depth_head', ()),
    ],
)
def test_only_the_layers_of_the_task_start_afresh(source, target, change, donor, fresh, request):
    checkpoint = request.getfixturevalue(f'{source}_run')[1]
    config, own = request.getfixturevalue(f'{target}_run')
    names = read_model(own)['description'].classes or []
    classes = dict(order=names[::-1], count=names[:3]).get(change, names)
    kind = dict(output='relative_inverse_depth', activation='relu')
    options = dict(count=dict(num_classes=3), kind=kind)
    before, after, notices = start(config, checkpoint, classes, decode_head=options.get(change, {}))
    trained = read_model(checkpoint)['state_dict']
    for key, value in after.items():
        is_fresh = key.startswith(tuple(f'decode_head.{layer}' for layer in fresh))
        assert value.equal(before[key] if is_fresh else trained[key.replace('decode_head', donor)])
    assert len(notices) == bool(fresh)


@torch.no_grad()
def test_the_other_kind_of_depth_starts_as_the_inverse(depth_run):
    config, checkpoint = depth_run
    content, x = read_model(checkpoint), torch.randn(1, 3, 56, 70)
    for name in ('conv_seg.weight', 'photo_sampler.offset.weight'):  # so that slopes move samples
        content['state_dict'][f'decode_head.{name}'].normal_(std=0.5)
    outputs = []
    for kind in ('metres', 'relative_inverse_depth'):
        cfg = read_config(config, {'model.decode_head.output': kind})
        set_precision(model := build_model(cfg).eval(), 'float32')
        notices = start_from(model, network_of(cfg), (), content, checkpoint)
        outputs.append(model(x))
    assert outputs[0].log().std() > 0.01 and 'as the inverse' in notices[0]
    assert relative_error(outputs[1].log(), -outputs[0].log()) < 1e-5


def test_a_low_rank_change_can_be_added(depth_run):
    before, after, notices = start(*depth_run, backbone=dict(rank=4, first_changed=2))
    expected = before | read_model(depth_run[1])['state_dict']
    assert not notices and all(value.equal(expected[key]) for key, value in after.items())
    assert not after['backbone.layers.3.attn.qkv.low_rank_up'].any()


def test_the_rest_of_the_network_must_agree(depth_run, class_run):
    with pytest.raises(InputError, match=r'trained with model\.decode_head\.gate'):
        start(class_run[0], depth_run[1], 'ab', decode_head=dict(num_classes=2, gate='literal'))


def test_metres_from_depth_anything(tmp_path, data):
    random_depth_anything(tmp_path)
    config = tiny_config(tmp_path, 'depth/vits_bank_nyu_finetune.py', data / 'nyu')
    before, after, notices = start(
        config, tmp_path, decode_head=dict(output='metres', activation='exp')
    )
    for key, value in read_model(tmp_path)['state_dict'].items():
        assert after[key].equal(before[key] if 'conv_seg' in key else value)
    assert 'predicts relative inverse depth and this run metres' in notices[0]


def test_training_adapts_what_a_test_refuses(depth_run, class_run, tmp_path, capsys):
    with pytest.raises(InputError, match='was trained with'):
        jobs.test(class_run[0], depth_run[1], work_dir=tmp_path)
    options = {
        'load_from': str(depth_run[1]),
        'train_cfg.max_iters': 1,
        'test_dataloader.dataset.pipeline.1.size': 70,
    }
    best = jobs.train(class_run[0], work_dir=tmp_path, options=options)
    assert 'predicts metres and this run 40 classes' in capsys.readouterr().out
    assert best == tmp_path / 'best.pth' and read_model(best)['description'].size == 70
    old, new = (set(torch.load(path)['trained_frames'].tolist()) for path in (depth_run[1], best))
    assert old <= new
