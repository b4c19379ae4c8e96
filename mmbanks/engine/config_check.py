"""Checks a config as a whole before any work starts, and derives what it leaves out."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmengine import Config
from mmengine.dataset import BaseDataset
from mmengine.registry import DefaultScope
from mmseg.registry import DATASETS

from mmbanks.datasets.inspection import leaf_datasets
from mmbanks.engine.checkpoint_hook import best_rule
from mmbanks.engine.configs import LOADERS, as_list
from mmbanks.engine.overrides import naming_typos
from mmbanks.engine.schedule import fit_short_run
from mmbanks.errors import InputError, check_choice
from mmbanks.io.scores import CLASS_SCORES, DEPTH_SCORES, bare_name, direction
from mmbanks.kinds import CLASSES
from mmbanks.networks.precision import PRECISIONS

_LOOPS = (
    ('train_dataloader', 'train_cfg', 'optim_wrapper'),
    ('val_dataloader', 'val_cfg', 'val_evaluator'),
    ('test_dataloader', 'test_cfg', 'test_evaluator'),
)
_SCORES_OF = dict(StreamingDepthMetric=DEPTH_SCORES, IoUMetric=CLASS_SCORES)


def check_config(cfg: Config, loaders: Sequence[str] = LOADERS) -> None:
    """Name the first contradiction in `cfg`. A head without `num_classes` gets the dataset's.

    Args:
        loaders: The dataloaders that the job will read. No photo or label is opened.
    """
    check_choice('precision', cfg.get('precision', 'auto'), PRECISIONS)
    if cfg.get('model'):  # `mmbanks check` also takes a config of data alone
        _check_loops(cfg, loaders)
    if heads := _class_heads(cfg.get('model') or {}):
        with naming_typos(cfg), DefaultScope.overwrite_default_scope('mmseg'):
            _check_classes(heads, list(_class_lists(cfg, loaders)))
    if 'train_dataloader' in loaders:
        fit_short_run(cfg)
        _check_save_best(cfg)


def _check_loops(cfg: Config, loaders: Sequence[str]) -> None:
    for keys in _LOOPS:
        if 0 < len(absent := [key for key in keys if cfg.get(key) is None]) < len(keys):
            raise InputError(
                f'The config lacks {absent[0]}. Set all of {", ".join(keys)}, or none.'
            )
    for loader in filter(cfg.get, loaders):
        size = cfg[loader].get('batch_size', 1)
        if not isinstance(size, int) or size < 1:
            raise InputError(f'{loader}.batch_size must be 1 or more, not {size!r}.')


def _class_heads(model: dict[str, Any]) -> list[tuple[str, dict]]:
    names = () if 'Depth' in str(model.get('type')) else ('decode_head', 'auxiliary_head')
    heads = [(name, head) for name in names for head in as_list(model.get(name))]
    return [(name, head) for name, head in heads if head.get('output', CLASSES) == CLASSES]


def _class_lists(cfg: Config, loaders: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """(dataloader, class names) of every set that names its classes."""
    for loader in filter(cfg.get, loaders):
        for part in leaf_datasets(cfg[loader]['dataset']):
            kind = DATASETS.get(part['type']) if isinstance(part['type'], str) else part['type']
            if isinstance(kind, type) and issubclass(kind, BaseDataset):
                dataset = DATASETS.build({**part, 'pipeline': [], 'lazy_init': True})
                if classes := dataset.metainfo.get('classes'):
                    yield loader, list(classes)


def _check_classes(heads: list[tuple[str, dict]], lists: list[tuple[str, list[str]]]) -> None:
    for loader, classes in lists:
        for name, head in heads:
            if head.get('num_classes') is None:
                head['num_classes'] = len(classes)
            if head['num_classes'] != len(classes):
                raise InputError(
                    f'model.{name}.num_classes is {head["num_classes"]}, but {loader} has '
                    f'{len(classes)} classes. Set it to {len(classes)}, or to None to follow the '
                    'dataset.'
                )
        for index, (first, own) in enumerate(zip(lists[0][1], classes, strict=True)):
            if first != own:
                raise InputError(
                    f'Class {index} is {first!r} in {lists[0][0]} but {own!r} in {loader}. Give '
                    'every set the same classes in the same order.'
                )


def _check_save_best(cfg: Config) -> None:
    """A score that validation lacks would otherwise end the run at its first validation."""
    hook = (cfg.get('default_hooks') or {}).get('checkpoint') or {}
    if not isinstance(score := hook.get('save_best'), str) or score == 'auto':
        return
    kinds = [str(metric.get('type')) for metric in as_list(cfg.get('val_evaluator'))]
    if kinds and all(kind in _SCORES_OF for kind in kinds):
        known = [name for kind in dict.fromkeys(kinds) for name in _SCORES_OF[kind]]
        check_choice('default_hooks.checkpoint.save_best', bare_name(score), known)
    if direction(score):  # the host's own hook knows few of them
        rule = best_rule(score, hook.get('rule'))
        if hook.get('type') == 'CheckpointHook':
            hook['rule'] = rule
