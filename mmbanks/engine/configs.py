"""Reads a config and applies the command line's options to it."""

import copy
import os
from pathlib import Path
from typing import Any

from mmengine import Config

from mmbanks.datasets.inspection import leaf_datasets
from mmbanks.engine.overrides import check_overrides, check_path
from mmbanks.engine.schedule import follow_length
from mmbanks.engine.short_configs import expand, is_fact, is_short
from mmbanks.errors import InputError, reading
from mmbanks.imports import import_extra
from mmbanks.io.files import StrPath
from mmbanks.io.resizing import check_size
from mmbanks.weights.description import Description, resize_steps

LOADERS = ('train_dataloader', 'val_dataloader', 'test_dataloader')


def read_config(
    path: StrPath | Config, options: dict[str, Any] | None = None, data_root: StrPath | None = None
) -> Config:
    """The config of a file, or a copy of one that has been read, with `options` applied."""
    cfg = copy.deepcopy(path) if isinstance(path, Config) else _read_file(os.fspath(path))
    if is_short(cfg):
        facts = {key: value for key, value in (options or {}).items() if is_fact(key)}
        options = {key: value for key, value in (options or {}).items() if key not in facts}
        cfg.merge_from_dict(facts)
        cfg = expand(cfg)
    written_root = cfg.get('data_root')
    if options:
        _override(cfg, options)
    if root := data_root or (options or {}).get('data_root'):
        _move_data(cfg, written_root, str(root))
    cfg.setdefault('work_dir', os.path.join('work_dirs', Path(cfg.filename or 'run').stem))
    return cfg


def _read_file(path: str) -> Config:
    if not os.path.isfile(path):
        raise InputError(f'{path}: no such config. `mmbanks configs DIR` copies ours into DIR.')
    with reading(path, 'the config'):
        try:
            return Config.fromfile(path)
        except FileNotFoundError as error:
            raise InputError(
                f'{path} needs a file that does not exist: {error.filename or error}. A `_base_` '
                'is relative to the config that names it; `mmbanks configs DIR` copies ours.'
            ) from error


def _override(cfg: Config, options: dict[str, Any]) -> None:
    written = copy.deepcopy(cfg).to_dict()
    for key, value in options.items():
        check_path(written, key, value)
        with reading(key, 'this setting'):
            cfg.merge_from_dict({key: copy.deepcopy(value)})
    check_overrides(written, cfg, options)
    before, now = ((part.get('train_cfg') or {}).get('max_iters') for part in (written, cfg))
    if now != before and cfg.get('train_cfg'):
        if not isinstance(now, int | float) or now < 1 or now % 1:
            raise InputError(f'train_cfg.max_iters must be a whole number of steps, not {now!r}.')
        if before:
            follow_length(cfg, before, options.keys() - {'train_cfg'})


def as_list(value: Any) -> list:
    """A setting that may hold nothing, one part or several."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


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


def use_size(cfg: Config, description: Description | None, size: int | None) -> str:
    """Test at `size` or, by default, at the model's own. Returns what to print with the scores."""
    steps, own = resize_steps(cfg.test_dataloader), description and description.size
    if not steps:
        if size:
            raise InputError('--size needs a ResizeForNetwork step in the test pipeline.')
        return "as the config's pipeline makes it" + (
            f", not the model's size {own}" if own else ''
        )
    if size:
        check_size(size)
    for step in steps:
        step['size'] = size or own or step['size']
        if description and own:
            step['multiple'] = description.multiple
    used = steps[0]['size']
    whose = ", the model's own" if used == own else f", not the model's own {own}" if own else ''
    return f'size {used}{whose}'


def with_local_records(visualizer: dict[str, Any]) -> dict[str, Any]:
    """Other backends add to the local files, from which curves and reports are made."""
    backends = as_list(visualizer.get('vis_backends'))
    kinds = [b.get('type') if isinstance(b, dict) else type(b) for b in backends]
    names = [getattr(kind, '__name__', kind) for kind in kinds]
    if 'TensorboardVisBackend' in names:
        import_extra('tensorboard', 'tensorboard')
    local = [] if 'LocalVisBackend' in names else [dict(type='LocalVisBackend')]
    return {**visualizer, 'vis_backends': [*local, *backends]}


def use_tta(cfg: Config) -> str:
    """Returns what to print with the scores."""
    if not (cfg.get('tta_pipeline') and cfg.get('tta_model')):
        raise InputError('--tta needs tta_model and tta_pipeline, which segmentation configs have.')
    cfg.test_dataloader.dataset.pipeline = cfg.tta_pipeline
    cfg.model = dict(cfg.tta_model, module=cfg.model)
    sizes = ', '.join(str(step['size']) for step in resize_steps(cfg.tta_pipeline))
    return 'test-time augmentation' + (f' at sizes {sizes}' if sizes else '')


def draw_pictures(cfg: Config, folder: StrPath | None, show: bool, wait_time: float) -> None:
    hook = cfg.default_hooks.setdefault('visualization', dict(type='PictureHook'))
    hook.update(draw=True, show=show, wait_time=wait_time)
    if folder:
        cfg.visualizer.save_dir = str(folder)


def save_outputs(cfg: Config, folder: str) -> None:
    cfg.custom_hooks = [
        *(cfg.get('custom_hooks') or []),
        dict(type='SaveDepthHook', out_dir=folder),
    ]
    for metric in as_list(cfg.test_evaluator):
        if metric['type'] == 'CityscapesMetric':  # it scores its own files, and would delete them
            metric.update(output_dir=str(Path(folder, 'cityscapes')), keep_results=True)
        elif metric.get('format_only'):  # it writes what a benchmark's server takes
            metric['output_dir'] = str(Path(folder, 'submission'))
