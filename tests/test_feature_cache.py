import random

import numpy as np
import pytest
import torch
from helpers import mmbanks_command, relative_error, tiny_config, tiny_model

from mmbanks.datasets.views import FixedViews
from mmbanks.engine import feature_cache
from mmbanks.engine.feature_cache import FeatureCache, use_feature_cache
from mmbanks.networks.precision import set_precision

IMAGES = torch.randn(3, 3, 28, 42, generator=torch.Generator().manual_seed(0))


def encoder_with(frozen_stages):
    encoder = tiny_model(**{'backbone.frozen_stages': frozen_stages}).backbone
    set_precision(encoder, 'float32')
    return encoder


def through_cache(encoder, folder, images):
    encoder.cache = FeatureCache(folder, encoder)
    maps, encoder.cache = torch.stack(encoder(images)), None
    return maps


@pytest.mark.parametrize('frozen_stages', [2, 4])
def test_cached_features_are_the_encoders_and_are_computed_once(frozen_stages, tmp_path):
    encoder, calls = encoder_with(frozen_stages), []
    expected = torch.stack(encoder(IMAGES))
    encoder.layers[0].register_forward_hook(lambda *_: calls.append(1))
    first = through_cache(encoder, tmp_path, IMAGES[:2])
    second = through_cache(encoder, tmp_path, IMAGES.flip(0))
    assert relative_error(second.flip(1), expected) < 2e-3 and len(calls) == 3
    torch.testing.assert_close(first, second.flip(1)[:, :2])
    assert second.requires_grad == (frozen_stages < 4)


@pytest.mark.parametrize(
    'change',
    [
        lambda encoder, _: encoder.layers[1].ln1.bias.data.normal_(std=9),
        lambda encoder, _: setattr(encoder, 'out_indices', [0, 2]),
        lambda _, images: images[0, 0, 0, :14].add_(5),
    ],
)
def test_the_cache_is_never_stale(change, tmp_path):
    encoder, images = encoder_with(4), IMAGES.clone()
    through_cache(encoder, tmp_path, images)
    change(encoder, images)
    expected = torch.stack(encoder(images))
    assert relative_error(through_cache(encoder, tmp_path, images), expected) < 2e-3


def test_a_nearly_full_disk_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, 'KEPT_FREE', 2**60)
    encoder = encoder_with(4)
    expected = torch.stack(encoder(IMAGES))
    assert relative_error(through_cache(encoder, tmp_path, IMAGES), expected) < 2e-3
    assert not list(tmp_path.rglob('*.safetensors'))


def test_views_differ_from_each_other_and_repeat(data):
    steps = [dict(type='LoadPhoto'), dict(type='RandomLighting')]
    photos = dict(type='FolderDataset', data_root=data / 'folder', unit='mm', split='all')
    views = FixedViews(photos, views=2, pipeline=[dict(s, _scope_='mmseg') for s in steps])
    states = random.getstate(), np.random.get_state()[1].tolist()
    assert len(views) == 8 and views[1]['img_path'] == views[5]['img_path']
    assert np.array_equal(views[1]['img'], views[1]['img'])
    assert not np.array_equal(views[1]['img'], views[5]['img'])
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_each_part_of_a_mixture_gets_its_views():
    own = dict(type='FixedViews', dataset=dict(type='B'), views=1)
    loader = dict(dataset=dict(type='MixedDataset', datasets=[dict(type='A'), own]))
    parts = use_feature_cache(loader, views=3)[0]['dataset']['datasets']
    assert parts == [dict(type='FixedViews', dataset=dict(type='A'), views=3), own]


def test_a_run_fills_a_shared_cache_once_and_removes_its_own(data, tmp_path):
    config = tiny_config(tmp_path, 'depth/vits_bank_nyu_cpu.py', data / 'nyu', steps=2)
    kept = f'feature_cache.folder={tmp_path}/kept'
    files = []
    for run in 'ab':
        mmbanks_command('train', config, '--work-dir', tmp_path / run, '--cfg-options', kept)
        files.append({path: path.stat().st_mtime_ns for path in tmp_path.glob('kept/*/*')})
    assert len(files[0]) >= 4 and files[0] == files[1]
    mmbanks_command('train', config)
    assert not (tmp_path / 'work/feature_cache').exists()
    with pytest.raises(SystemExit, match='needs a DINOv2 backbone with frozen_stages'):
        options = '--cfg-options', 'model.backbone.frozen_stages=-1'
        mmbanks_command('train', config, '--work-dir', tmp_path / 'c', *options)


def test_each_precision_has_its_own_entries(tmp_path):
    encoder = encoder_with(4)
    for precision in ('bfloat16', 'float32'):
        set_precision(encoder, precision)
        through_cache(encoder, tmp_path, IMAGES[:1])
    assert len(list(tmp_path.rglob('*.safetensors'))) == 2
