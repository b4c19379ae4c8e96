"""Each file here would create a marker file if anything in it ran."""

import json
import os

import pytest
import torch
from helpers import mmbanks_command, tiny_config

import mmbanks
from mmbanks.errors import InputError


class Payload:
    def __init__(self, marker):
        self.marker = str(marker)

    def __reduce__(self):
        return os.mkdir, (self.marker,)


@pytest.fixture
def marker(tmp_path):
    yield tmp_path / 'marker'
    assert not (tmp_path / 'marker').exists()


@pytest.mark.parametrize(
    'route', ['resume', 'load_from', 'encoder', 'init_cfg', 'test', 'predict', 'label', 'export']
)
def test_a_pickle_is_refused(route, marker, tmp_path, data):
    config = tiny_config(tmp_path, 'depth/vits_bank_nyu_cpu.py', data / 'nyu')
    (tmp_path / 'used').mkdir()
    torch.save(dict(state_dict={}, meta=Payload(marker)), file := tmp_path / 'used' / 'iter_1.pth')
    train, photos, out = (
        ['train', config, '--cfg-options'],
        data / 'folder' / 'images',
        tmp_path / 'out',
    )
    command = {
        'resume': ['train', config, '--resume', '--work-dir', file.parent],
        'load_from': [*train, f'load_from={file}'],
        'encoder': [*train, f'model.backbone.weights={file}'],
        'init_cfg': [*train, 'model.init_cfg.type=Pretrained', f'model.init_cfg.checkpoint={file}'],
        'test': ['test', config, file],
        'predict': ['predict', photos, '-o', out, '--model', file],
        'label': ['label', photos, '-o', out, '--teacher', file],
        'export': ['export', file, '-o', tmp_path / 'a.onnx'],
    }[route]
    with pytest.raises(SystemExit, match='could run code'):
        mmbanks_command(*command)


def test_a_stored_config_is_never_executed(marker, tmp_path, depth_run):
    content = torch.load(depth_run[1].with_name('iter_4.pth'))
    content['meta']['config'] = content['meta']['cfg'] = f'import os; os.mkdir({str(marker)!r})'
    torch.save(content, tmp_path / 'iter_4.pth')
    mmbanks_command(
        'train',
        depth_run[0],
        '--resume',
        '--work-dir',
        tmp_path,
        '--cfg-options',
        'train_cfg.max_iters=5',
    )
    assert (tmp_path / 'iter_5.pth').exists()


def changed(checkpoint, path, change):
    content = torch.load(checkpoint)
    description = json.loads(content['description'])
    change(content, description)
    torch.save({**content, 'description': json.dumps(description)}, path)
    return path


@pytest.mark.parametrize('place', ['backbone', 'data_preprocessor', 'neck'])
def test_a_description_cannot_name_a_function(place, marker, tmp_path, depth_run):
    def change(_, description):
        description['model'][place] = dict(type='os.mkdir', path=str(marker))

    with pytest.raises(InputError, match='could run code'):
        mmbanks.load(changed(depth_run[1], tmp_path / 'a.pth', change))


@pytest.mark.parametrize(
    'change, message',
    [
        (lambda content, _: content.update(format_version=2), 'Upgrade mmbanks'),
        (lambda content, _: content['state_dict'].popitem(), '1 missing'),
        (lambda content, _: content['state_dict']['backbone.cls_token'].fill_(torch.nan), 'NaN'),
        (
            lambda _, description: description['model']['neck'].update(_scope_='antigravity'),
            'could run code',
        ),
        (lambda _, description: description.update(size=10**6), 'size must be'),
        (lambda _, description: description.pop('model'), 'description'),
    ],
)
def test_damage_is_named(change, message, tmp_path, depth_run):
    with pytest.raises(InputError, match=message):
        mmbanks.load(changed(depth_run[1], tmp_path / 'a.pth', change))


@pytest.mark.parametrize(
    'change, message',
    [
        (dict(embed_dims=2**20, feedforward_channels=2**22), 'of another shape'),
        (dict(num_layers=10**10), 'more layers than it has weights'),
    ],
)
def test_a_description_cannot_ask_for_terabytes(change, message, tmp_path, depth_run):
    def enlarge(_, description):
        description['model']['backbone']['arch'].update(change)

    with pytest.raises(InputError, match=message):
        mmbanks.load(changed(depth_run[1], tmp_path / 'a.pth', enlarge))


def test_a_view_cannot_pass_for_a_large_weight(tmp_path):
    torch.save(dict(weight=torch.zeros(1).expand(2**20, 2**20)), tmp_path / 'a.pth')
    with pytest.raises(InputError, match='claim more values'):
        mmbanks.load(tmp_path / 'a.pth')
