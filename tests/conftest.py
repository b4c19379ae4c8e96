import gc
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import mmbanks_command, tiny_config, write_layouts
from hypothesis import settings
from mmengine.visualization import Visualizer
from mmseg.visualization import SegLocalVisualizer

import mmbanks.plugin  # noqa: F401

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile('seeded')


@pytest.fixture(autouse=True, scope='module')
def frozen_imports():
    """The host collects garbage for each dataset, which would walk every imported module."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(autouse=True)
def fresh_visualizer():
    """The host keeps one visualiser per name for the life of the process."""
    yield
    Visualizer._instance_dict.clear()
    SegLocalVisualizer._instance_dict.clear()


@pytest.fixture(scope='session')
def real_data():
    if 'MMBANKS_TEST_DATA' not in os.environ:
        pytest.skip('MMBANKS_TEST_DATA is not set')
    return Path(os.environ['MMBANKS_TEST_DATA'])


@pytest.fixture(scope='session')
def data(tmp_path_factory):
    """Generated scenes in the layout of every dataset that a config reads."""
    root = tmp_path_factory.mktemp('data')
    write_layouts(root)
    return root


def _train(tmp_path_factory, data, name):
    folder = tmp_path_factory.mktemp('run')
    config = tiny_config(folder, name, data / 'nyu')
    mmbanks_command('train', config, '--cfg-options', f'visualizer.name={folder.name}')
    return config, folder / 'work' / 'best.pth'


@pytest.fixture(scope='session')
def depth_run(tmp_path_factory, data):
    """(config, checkpoint) of a tiny model trained for four steps."""
    return _train(tmp_path_factory, data, 'depth/vits_bank_nyu_cpu.py')


@pytest.fixture(scope='session')
def class_run(tmp_path_factory, data):
    return _train(tmp_path_factory, data, 'segmentation/vits_bank_nyu40_cpu.py')


@pytest.fixture(scope='session')
def joint_run(tmp_path_factory, data):
    return _train(tmp_path_factory, data, 'segmentation/vits_bank_nyu40_joint_cpu.py')
