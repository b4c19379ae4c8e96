"""Files that release 0.1.0 (commit 3258541) wrote, and the outputs that it gave with them."""

import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, mmbanks_command, relative_error

import mmbanks
from mmbanks.datasets.folder import FolderDataset
from mmbanks.datasets.pseudo_labels import PseudoLabelDataset

STORED = ROOT / 'tests' / 'stored' / 'format-1'
PHOTO = STORED / 'photos' / 'room.png'
OUTPUTS = np.load(STORED / 'outputs.npz')


@pytest.mark.parametrize('key', OUTPUTS)
def test_a_stored_model_gives_its_stored_output(key):
    name, field = key.split(':')
    result = mmbanks.load(STORED / name, precision='float32')(PHOTO)
    if field == 'depth':
        assert result.kind == 'metres' and relative_error(result.depth, OUTPUTS[key]) < 1e-4
    else:
        assert (result.labels == OUTPUTS[key]).mean() > 0.999


def test_an_export_that_half_precision_would_harm_runs_in_float32():
    result = mmbanks.load(STORED / 'model.onnx', runtime='openvino')(PHOTO)
    assert relative_error(result.depth, OUTPUTS['model.onnx:depth']) < 1e-4


def test_a_checkpoint_tests_and_resumes_through_its_saved_config(data, tmp_path):
    config = shutil.copy(STORED / 'config.txt', tmp_path / 'tiny.py')
    checkpoint = shutil.copy(STORED / 'iter_30.pth', tmp_path)
    places = '--work-dir', tmp_path, '--data-root', data / 'nyu'
    mmbanks_command('test', config, checkpoint, *places)
    mmbanks_command('train', config, '--resume', *places, '--cfg-options', 'train_cfg.max_iters=31')
    before, after = (torch.load(tmp_path / f'iter_{n}.pth')['optimizer']['state'] for n in (30, 31))
    assert len(torch.load(tmp_path / 'iter_31.pth')['optimizer']['param_groups']) == 2  # joined
    for index, old in before.items():
        assert after[index]['step'] == 31
        assert (after[index]['exp_avg_sq'] >= 0.998 * old['exp_avg_sq']).all()


def test_pseudo_labels_open():
    labels = PseudoLabelDataset(STORED, 'photos', 'labels', split='all')
    inverse = labels.read_depth(labels.get_data_info(0))
    assert relative_error(inverse, 1 / OUTPUTS['model.safetensors:depth']) < 1e-4


def test_png16_opens(tmp_path):
    (tmp_path / 'pairs.csv').write_text(f'{PHOTO},{STORED / "room.png.depth16.png"}')
    pairs = FolderDataset(tmp_path, pairs='pairs.csv', unit='m', split='all')
    depth = pairs.read_depth(pairs.get_data_info(0))
    assert relative_error(depth, OUTPUTS['iter_30.pth:depth']) < 1e-4
