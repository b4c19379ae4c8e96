"""Prediction builds our networks without the host. The host's own model is the reference."""

import subprocess
import sys

import pytest
import torch
from helpers import CONFIGS, relative_error, shrink_model

from mmbanks.engine.configs import read_config
from mmbanks.inference.torch_runtime import PhotoNetwork, TorchRuntime
from mmbanks.models.loading import build_model
from mmbanks.networks.plain import PlainModel
from mmbanks.networks.precision import set_precision
from mmbanks.weights import zoo
from mmbanks.weights.checkpoints import write_checkpoint
from mmbanks.weights.description import Description

CLASSES = 'segmentation/vits_bank_nyu40_cpu.py'
BINARY = {'model.decode_head.num_classes': 2, 'model.decode_head.out_channels': 1}
SLIDING = {'model.test_cfg': dict(mode='slide', crop_size=(42, 42), stride=(28, 28))}


@pytest.mark.filterwarnings('ignore:threshold is not defined')
@pytest.mark.parametrize(
    'name, options',
    [
        ('depth/vits_bank_nyu.py', {}),
        ('depth/vits_dpt_nyu.py', {}),
        ('depth/vits_bank_nyu_cpu.py', {}),
        ('segmentation/vits_bank_nyu40.py', {'model.decode_head.align_corners': True}),
        ('segmentation/vits_bank_nyu40_joint_cpu.py', {}),
        (CLASSES, BINARY),
        (CLASSES, {**BINARY, 'model.decode_head.threshold': 0.6}),
        (CLASSES, SLIDING),
    ],
)
def test_prediction_equals_the_hosts_model(name, options, tmp_path):
    cfg = read_config(CONFIGS / name)
    shrink_model(cfg)
    cfg.merge_from_dict(options)
    model = build_model(cfg).eval()
    model.init_weights()
    set_precision(model, 'float32')
    classes = [str(index) for index in range(cfg.model.decode_head.get('num_classes', 0))]
    description = Description.from_config(cfg, model, dict(classes=classes) if classes else {})
    write_checkpoint(tmp_path / 'a.pth', description, dict(state_dict=model.state_dict()))
    runtime = TorchRuntime(tmp_path / 'a.pth', 'cpu', 'float32')
    assert isinstance(runtime.network.model, PlainModel) == (options != SLIDING)
    photos = torch.randint(256, (2, 56, 70, 3), dtype=torch.uint8)
    actual, expected = runtime(photos.numpy()), PhotoNetwork(model, description)(photos)
    assert actual.keys() == expected.keys()
    assert all(relative_error(actual[key], expected[key]) < 1e-5 for key in expected)


@pytest.mark.parametrize('from_zoo', [False, True])
def test_predicting_imports_nothing_of_the_host(from_zoo, joint_run, data, tmp_path):
    script = (
        'import gc, sys\n'
        'from mmbanks.cli.main import main\n'
        'main(sys.argv[1:])\n'
        "slow = {'mmengine', 'mmcv', 'mmseg', 'mmpretrain', 'timm', 'sympy', 'torch._dynamo'}\n"
        'assert not slow & set(sys.modules)\n'
        'assert gc.isenabled() and gc.get_freeze_count() > 50_000'
    )
    model = zoo.DEFAULT if from_zoo else joint_run[1]
    command = ['predict', data / 'folder/images', '-o', tmp_path, '--model', model, '--size', '56']
    subprocess.run([sys.executable, '-c', script, *command], check=True)
    assert len(list(tmp_path.glob('*.npy'))) == 4
