"""What is named, derived or stretched in a config before any work starts."""

import copy
import re

import pytest
from helpers import CONFIGS

from mmbanks.engine import jobs
from mmbanks.engine.config_check import check_config
from mmbanks.engine.configs import read_config
from mmbanks.errors import InputError
from mmbanks.models.agreement import check_classes, check_network
from mmbanks.weights.description import network_of


@pytest.fixture(scope='module')
def depth():
    return read_config(CONFIGS / 'depth/vits_bank_nyu_cpu.py')


@pytest.fixture(scope='module')
def classes():
    return read_config(CONFIGS / 'segmentation/vits_bank_nyu40.py')


@pytest.mark.parametrize(
    'key, nearest',
    [
        ('load_form', 'load_from'),
        ('lr', 'optim_wrapper.optimizer.lr'),
        ('max_iters', 'train_cfg.max_iters'),
        ('optim_wraper.optimizer.lr', 'optim_wrapper.optimizer.lr'),
        ('optim_wrapper.optimiser.lr', 'optim_wrapper.optimizer.lr'),
        ('optim_wrapper.lr', 'optim_wrapper.optimizer.lr'),
        ('optim_wrapper.optimizer.weight_decy', 'optim_wrapper.optimizer.weight_decay'),
        ('model.backbone.frozen_stage', 'model.backbone.frozen_stages'),
        ('model.decode_head.group', 'model.decode_head.groups'),
        ('train_dataloader.batchsize', 'train_dataloader.batch_size'),
        ('train_cfg.max_iter', 'train_cfg.max_iters'),
        ('randomness.sed', 'randomness.seed'),
        ('default_hooks.checkpont.interval', 'default_hooks.checkpoint.interval'),
        ('test_pipeline.1.size', 'test_dataloader.dataset.pipeline.1.size'),
    ],
)
def test_an_unread_override_is_named_with_the_nearest_key(depth, key, nearest):
    with pytest.raises(InputError, match=re.escape(key) + '.* ' + re.escape(f'mean {nearest}?')):
        read_config(depth, {key: 1})


@pytest.mark.parametrize(
    'key, value, message',
    [
        ('param_scheduler.end', 5, r'as in param_scheduler\.0\.end'),
        ('model.backbone', 'RepViT', 'a whole part'),
        ('size', 126, 'already copied'),
        ('train_cfg.max_iters', 'ten', 'whole number'),
        ('train_dataloader.batch_size', 0, '1 or more'),
        ('val_dataloader', None, 'Set all of'),
    ],
)
def test_an_override_that_cannot_work_is_named(depth, key, value, message):
    with pytest.raises(InputError, match=message):
        check_config(read_config(depth, {key: value}))


def test_options_that_a_config_leaves_out_can_be_set(depth):
    options = {
        'find_unused_parameters': True,
        'model.backbone.with_cp': True,
        'model.decode_head.groups': 2,
        'model.decode_head.ignore_index': 3,
        'train_dataloader.pin_memory': True,
        'train_dataloader.dataset.indices': 3,
        'train_dataloader.dataset.depth_range': (1, 2),
        'param_scheduler.1.eta_min': 1e-5,
        'optim_wrapper.optimizer.nesterov': True,
        'optim_wrapper.paramwise_cfg.custom_keys.neck.lr_mult': 0.5,
        'default_hooks.mine.type': 'EmptyCacheHook',
        'default_hooks.checkpoint.max_keep_ckpts': 5,
        'randomness.deterministic': True,
        'feature_cache.folder': 'cache',
    }
    assert read_config(depth, options).model.decode_head.groups == 2
    assert 'groups' not in depth.model.decode_head


def test_a_typo_in_the_file_is_named(depth_run, tmp_path):
    cfg = read_config(depth_run[0])
    cfg.model.neck.bank_chanels = 16
    with pytest.raises(InputError, match=r'Did you mean model\.neck\.bank_channels'):
        jobs.train(cfg, work_dir=tmp_path)
    with pytest.raises(InputError, match=r"model\.neck\.type='BankNek' is not registered"):
        jobs.train(depth_run[0], work_dir=tmp_path, options={'model.neck.type': 'BankNek'})


def spans(cfg):
    warm_up, saving = cfg.param_scheduler[0], cfg.default_hooks.checkpoint
    return warm_up.end, cfg.train_cfg.val_interval, saving.interval


def test_the_schedule_follows_the_length(classes):
    assert (classes.train_cfg.max_iters, *spans(classes)) == (40_000, 500, 2000, 2000)
    for length, expected in {
        4000: (50, 200, 200),
        60: (2, 15, 15),
        80_000: (1000, 4000, 2000),
    }.items():
        assert spans(read_config(classes, {'train_cfg.max_iters': length})) == expected
    stated = {'train_cfg.max_iters': 4000, 'param_scheduler.0.end': 7, 'train_cfg.val_interval': 9}
    assert spans(read_config(classes, stated)) == (7, 9, 200)
    inherited = copy.deepcopy(classes)
    inherited.train_cfg.max_iters = 60
    check_config(inherited)
    assert inherited.param_scheduler[0].end == 6


def test_the_class_count_is_derived_or_named(classes):
    cfg = read_config(classes, {'model.decode_head.num_classes': None})
    check_config(cfg)
    assert cfg.model.decode_head.num_classes == 40
    for count in (39, 41):
        with pytest.raises(InputError, match=f'is {count}, but train_dataloader has 40'):
            check_config(read_config(classes, {'model.decode_head.num_classes': count}))
    with pytest.raises(InputError, match='save_best must be one of'):
        check_config(read_config(classes, {'default_hooks.checkpoint.save_best': 'd1'}))


def test_a_missing_base_is_named(tmp_path):
    (tmp_path / 'mine.py').write_text("_base_ = 'elsewhere/theirs.py'")
    with pytest.raises(InputError, match=r'does not exist: .*elsewhere/theirs\.py'):
        read_config(tmp_path / 'mine.py')


@pytest.mark.parametrize(
    'key, value',
    [
        ('data_preprocessor.mean', [0, 0, 0]),
        ('data_preprocessor.std', [1, 1, 1]),
        ('data_preprocessor.bgr_to_rgb', False),
        ('backbone.out_indices', (8, 9, 10, 11)),
        ('neck.align_corners', True),
        ('decode_head.gate', 'literal'),
        ('decode_head.activation', 'relu'),
        ('decode_head.max_offset', None),
        ('decode_head.stride', 4),
    ],
)
def test_a_contradiction_is_named_whichever_side_states_it(depth, key, value):
    networks = network_of(depth), network_of(read_config(depth, {f'model.{key}': value}))
    for trained, given in (networks, networks[::-1]):
        with pytest.raises(InputError, match=f'trained with model.{key}='):
            check_network(trained, given, 'a.pth')


def test_defaults_wrappers_and_training_options_are_no_contradiction(depth):
    options = {
        'model.backbone.out_indices': (2, 5, 8, 11),
        'model.backbone.frozen_stages': 3,
        'model.backbone.weights': '/private/folder',
        'model.decode_head.activation': 'exp',
        'model.decode_head.dropout_ratio': 0.3,
    }
    cfg = read_config(depth, options)
    cfg.model.backbone = dict(type='WithPhoto', backbone=dict(cfg.model.backbone, with_photo=False))
    check_network(network_of(depth), network_of(cfg), 'a.pth')
    assert 'private' not in str(network_of(cfg))
    with pytest.raises(InputError, match="'sky' as class 0"):
        check_classes(['sky', 'road'], ['road', 'sky'], 'a.pth')
