"""Makes a whole config from a short one, which names a `recipe` and states each fact once."""

import copy
import os
from typing import Any

from mmengine import Config

from mmbanks import shipped
from mmbanks.engine.schedule import follow_length
from mmbanks.errors import InputError, check_choice
from mmbanks.io.resizing import check_size, network_shape
from mmbanks.kinds import CLASSES, METRES, RELATIVE
from mmbanks.networks.loading import read_model
from mmbanks.weights.description import Description, nested_dicts
from mmbanks.weights.sources import is_name

SHORT_KEYS = ('recipe', 'size', 'aspect', 'data', 'val_data', 'test_data')
RECIPES = ('cpu', 'gpu')

_BASES = {True: 'segmentation/vits_bank_nyu40_{}.py', False: 'depth/vits_bank_nyu_{}.py'}
_CLASS_ZOOM = 0.75, 1.3  # of the scale at which whole photos are tested
_TASK_OPTIONS = ('output', 'num_classes', 'out_channels', 'threshold')


def is_short(cfg: Config) -> bool:
    return 'recipe' in cfg and 'data' in cfg


def is_fact(key: str) -> bool:
    """Whether this dotted key must be set before a short config is expanded."""
    return key.partition('.')[0] in SHORT_KEYS


def expand(short: Config) -> Config:
    """The recipe's config with the facts of `short` filled in, and its other settings on top."""
    settings = copy.deepcopy(short.to_dict())
    facts = {key: settings.pop(key) for key in SHORT_KEYS if key in settings}
    check_choice('recipe', facts['recipe'], RECIPES)
    home = os.path.dirname(os.path.abspath(short.filename or 'config.py'))
    settings['data_root'] = os.path.normpath(os.path.join(home, settings.get('data_root', '.')))
    output = output_of(facts['data'])
    base = Config.fromfile(shipped.CONFIGS / _BASES[output == CLASSES].format(facts['recipe']))
    cfg = Config(base.to_dict(), short.text, short.filename)
    size, multiple = cfg.size, 14
    if start := settings.get('load_from'):
        if not is_name(start):
            start = settings['load_from'] = os.path.normpath(os.path.join(home, start))
        description = _inherit_network(cfg, start, output)
        size, multiple = description.size or size, description.multiple
    size = facts.get('size', size)
    check_size(size)
    cfg.model.decode_head.update(
        dict(num_classes=None) if output == CLASSES else dict(output=output)
    )
    _set_pipelines(cfg, output, size, multiple, facts.get('aspect', 4 / 3))
    _set_data(cfg, settings['data_root'], facts)
    if output != CLASSES:
        metric = dict(type='StreamingDepthMetric', align='none' if output == METRES else 'inverse')
        cfg.val_evaluator, cfg.test_evaluator = metric, dict(metric)
    if steps := settings.get('train_cfg', {}).get('max_iters'):
        written, cfg.train_cfg.max_iters = cfg.train_cfg.max_iters, steps
        follow_length(cfg, written, stated=())
    cfg.merge_from_dict(settings)
    return cfg


def output_of(data: dict[str, Any]) -> str:
    """What a model of this `FolderDataset` predicts."""
    if data.get('classes'):
        return CLASSES
    return RELATIVE if data.get('unit') == RELATIVE else METRES


def _inherit_network(cfg: Config, start: str, output: str) -> Description:
    """Put the network of `start` under the recipe's task, loss and frozen blocks."""
    if (description := read_model(start)['description']) is None:
        raise InputError(f'{start} does not describe its network, so it cannot be inherited.')
    stored, recipe = copy.deepcopy(description.model), cfg.model
    head = stored['depth_head' if output != CLASSES and 'depth_head' in stored else 'decode_head']
    if head['type'] != 'BankRefineHead':
        raise InputError(f'{start} has a {head["type"]}. Fine-tune it with a config of your own.')
    if head.get('output') == RELATIVE != output:
        head.pop('activation', None)  # Depth Anything's ReLU suits only its own last layer
    backbone = stored['backbone']
    if backbone['type'] == 'DINOv2':
        blocks = max(backbone.get('out_indices', [11])) + 1
        backbone['frozen_stages'] = recipe.backbone.get('frozen_stages', 0) * blocks // 12
    if backbone.get('frozen_stages', 0) < 1 or backbone['type'] != 'DINOv2':
        cfg.pop('feature_cache', None)
    cfg.model = dict(
        type=recipe.type,
        data_preprocessor=dict(
            stored.get('data_preprocessor') or {},
            type=recipe.data_preprocessor.type,
            size=None,
            size_divisor=1,
        ),
        backbone=backbone,
        neck=stored.get('neck'),
        decode_head={key: value for key, value in head.items() if key not in _TASK_OPTIONS}
        | dict(loss_decode=recipe.decode_head.loss_decode),
        test_cfg=dict(mode='whole'),
    )
    return description


def _set_pipelines(cfg: Config, output: str, size: int, multiple: int, aspect: float) -> None:
    """Depth trains on whole photos, since their field of view sets its scale; classes on crops."""
    view = next(step for step in cfg.train_pipeline if step.type == 'RandomView')
    if output == CLASSES:
        side = network_shape((1, 1), min(size, view.shape[0]), multiple)[0]
        view.update(shape=(side, side), zoom=tuple(max(1, z * size / side) for z in _CLASS_ZOOM))
    else:
        view.update(shape=network_shape((1000, round(1000 * aspect)), size, multiple))
    for step in nested_dicts([cfg.test_pipeline, cfg.get('tta_pipeline')]):
        if step.get('type') == 'ResizeForNetwork':
            step.update(size=round(step['size'] * size / cfg.size), multiple=multiple)
    cfg.size = size


def _set_data(cfg: Config, root: str, facts: dict[str, Any]) -> None:
    """Without their own folders, validation is a share of `data`, and testing repeats it."""
    data = dict(type='FolderDataset', data_root=root, **facts['data'])
    val, test = facts.get('val_data'), facts.get('test_data')
    folders = {key: value for key, value in data.items() if key != 'pairs'}
    validation = dict(folders | val, split='all') if val else dict(data, split='val')
    testing = dict(folders | test, split='all') if test else validation
    training = dict(data, split='all' if val else 'train')
    cfg.train_dataloader.dataset = dict(training, pipeline=cfg.train_pipeline)
    # The recipe may give both loaders as one dict.
    for loader, dataset in (('val_dataloader', validation), ('test_dataloader', testing)):
        cfg[loader] = dict(
            cfg[loader], dataset=dict(dataset, pipeline=copy.deepcopy(cfg.test_pipeline))
        )
