"""Reads a config and applies the command line's options to it."""

import copy
import os
from pathlib import Path
from typing import Any

import torch
from mmengine import Config

from mmbanks.datasets.inspection import leaf_datasets
from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath

LOADERS = ('train_dataloader', 'val_dataloader', 'test_dataloader')


def read_config(
    path: StrPath | Config, options: dict[str, Any] | None = None, data_root: StrPath | None = None
) -> Config:
    """The config of a file, or a copy of one that has been read, with `options` applied."""
    cfg = copy.deepcopy(path) if isinstance(path, Config) else _read_file(os.fspath(path))
    written_root = cfg.get('data_root')
    with reading('--cfg-options', 'the options'):
        cfg.merge_from_dict(options or {})
    if root := data_root or (options or {}).get('data_root'):
        _move_data(cfg, written_root, str(root))
    cfg.setdefault('work_dir', os.path.join('work_dirs', Path(cfg.filename or 'run').stem))
    return cfg


def _read_file(path: str) -> Config:
    if not os.path.isfile(path):
        raise InputError(f'{path}: no such config. `mmbanks configs DIR` copies ours into DIR.')
    with reading(path, 'the config'):
        return Config.fromfile(path)


def _move_data(cfg: Config, old: str | None, new: str) -> None:
    """Dataloaders copied the config's `data_root` when it was read, so each is changed in turn."""
    cfg.data_root = new
    for loader in filter(None, map(cfg.get, LOADERS)):
        for dataset in leaf_datasets(loader['dataset']):
            own = Path(dataset.get('data_root') or old or '.')
            if old is None:
                dataset['data_root'] = new
            elif own.is_relative_to(old):
                dataset['data_root'] = str(new / own.relative_to(old))


def use_amp(cfg: Config) -> None:
    cfg.precision = 'auto'
    if cfg.optim_wrapper.get('type', 'OptimWrapper') not in ('OptimWrapper', 'AmpOptimWrapper'):
        raise InputError(f'--amp needs a plain OptimWrapper, not {cfg.optim_wrapper.type}.')
    cfg.optim_wrapper.type = (
        'AmpOptimWrapper' if torch.cuda.is_available() else 'CpuAmpOptimWrapper'
    )


def use_tta(cfg: Config) -> None:
    if not (cfg.get('tta_pipeline') and cfg.get('tta_model')):
        raise InputError('--tta needs tta_model and tta_pipeline, which segmentation configs have.')
    cfg.test_dataloader.dataset.pipeline = cfg.tta_pipeline
    cfg.model = dict(cfg.tta_model, module=cfg.model)


def draw_pictures(cfg: Config, folder: str | None, show: bool, wait_time: float) -> None:
    hook = cfg.default_hooks.setdefault('visualization', dict(type='PictureHook'))
    hook.update(draw=True, show=show, wait_time=wait_time)
    if folder:
        cfg.visualizer.save_dir = folder


def save_outputs(cfg: Config, folder: str) -> None:
    cfg.custom_hooks = [
        *(cfg.get('custom_hooks') or []),
        dict(type='SaveDepthHook', out_dir=folder),
    ]
    metrics = cfg.test_evaluator
    for metric in metrics if isinstance(metrics, list) else [metrics]:
        if metric['type'] != 'StreamingDepthMetric':
            metric['output_dir'] = folder
