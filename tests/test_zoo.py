"""The shipped models, on generated scenes that none of them has trained on."""

import re

import numpy as np
import pytest
import yaml
from helpers import CONFIGS, ROOT, mmbanks_command, save_image
from huggingface_hub import try_to_load_from_cache

import mmbanks
from mmbanks.engine.configs import read_config
from mmbanks.evaluation.alignment import align
from mmbanks.evaluation.edges import edge_f1
from mmbanks.models.agreement import check_network
from mmbanks.scenes import render_scene
from mmbanks.weights import zoo
from mmbanks.weights.checkpoints import read_checkpoint
from mmbanks.weights.description import network_of, resize_step
from mmbanks.weights.sources import PINNED

PHOTO, DEPTH, CLASSES = render_scene(3, 480, 640)
LARGE = 'facebook/dinov2-large'
INDEX = yaml.safe_load((ROOT / 'model-index.yml').read_text(encoding='utf-8'))
needs_large = pytest.mark.skipif(
    not try_to_load_from_cache(LARGE, 'model.safetensors', revision=PINNED[LARGE][0]),
    reason='DINOv2-L is 1.2 GB, and has not been downloaded',
)


def test_the_zoo_is_small():
    assert sum(path.stat().st_size for path in zoo.FOLDER.iterdir()) < 40e6
    assert [entry['Name'] for entry in INDEX['Models']] == list(zoo.SHIPPED)


@pytest.mark.parametrize('entry', INDEX['Models'], ids=lambda entry: entry['Name'])
def test_a_models_file_config_card_and_index_agree(entry):
    name = entry['Name']
    cfg, stored = read_config(ROOT / entry['Config']), read_checkpoint(name)['description']
    check_network(stored.model, network_of(cfg), name)
    assert stored.size == resize_step(cfg)['size'] and ROOT / entry['Weights'] == zoo.find(name)
    card = (ROOT / entry['README']).read_text(encoding='utf-8')
    assert f'mmbanks test {entry["Config"]} {name}' in card
    figures = set(map(float, re.findall(r'\d+\.\d+', card)))
    assert {n for result in entry['Results'] for n in result['Metrics'].values()} <= figures


@pytest.mark.parametrize(
    'name, columns', [(None, 0), (None, 140), pytest.param(zoo.TEACHER, 0, marks=needs_large)]
)
def test_relative_depth_has_the_shape_and_the_edges_of_a_room(name, columns):
    window = np.s_[:, columns : 640 - columns]  # whole, or upright
    result, truth = (mmbanks.load(name) if name else mmbanks.load())(PHOTO[window]), DEPTH[window]
    assert result.kind == 'relative_inverse_depth'
    fitted = align(result.depth, truth, truth > 0, 'inverse', result.kind)
    assert np.mean(np.abs(fitted - truth) / truth) < 0.08 and edge_f1(fitted, truth) > 0.6


@pytest.mark.parametrize('name', [zoo.METRIC, pytest.param('depth-vitl-nyu', marks=needs_large)])
def test_metres_fit_a_room(name):
    result = mmbanks.load(name)(PHOTO)
    assert edge_f1(result.depth, DEPTH) > 0.5
    assert result.kind == 'metres' and np.median(np.abs(np.log(result.depth / DEPTH))) < 0.3


def test_classes_fit_a_room():
    labels = mmbanks.load('seg-vits-nyu40')(PHOTO).labels
    assert (labels == CLASSES)[CLASSES < 2].mean() > 0.7  # wall and floor are 0 and 1 in both


def test_points_from_the_default_name_the_model_to_use(tmp_path):
    photo = save_image(tmp_path / 'a.png', PHOTO)
    with pytest.raises(SystemExit, match='--model depth-vits-nyu'):
        mmbanks_command('predict', photo, '-o', tmp_path / 'out', '--save', 'ply', '--fov', 63)


def test_another_config_names_the_models_own(data, tmp_path):
    other = CONFIGS / 'depth/vits_bank_nyu_frozen.py'
    with pytest.raises(SystemExit, match=r'card names its config: .*depth-vits-nyu\.md'):
        mmbanks_command(
            'test', other, zoo.METRIC, '--data-root', data / 'nyu', '--work-dir', tmp_path
        )
