"""Checks a config as a whole before any work starts, and derives what it leaves out."""

from collections.abc import Sequence
from typing import Any

from mmengine import Config
from mmengine.registry import DefaultScope
from mmseg.registry import DATASETS

from mmbanks.datasets.inspection import leaf_datasets
from mmbanks.engine.configs import LOADERS
from mmbanks.errors import InputError
from mmbanks.kinds import CLASSES


def check_config(cfg: Config, loaders: Sequence[str] = LOADERS) -> None:
    """Name the first contradiction in `cfg`. A head without `num_classes` gets the dataset's.

    Args:
        loaders: The dataloaders that the job will read. No file of theirs is opened.
    """
    heads = _class_heads(cfg.get('model') or {})
    for loader in loaders:
        if heads and (classes := dataset_classes(cfg, loader)):
            _count_classes(heads, len(classes), loader)


def dataset_classes(cfg: Config, loader: str) -> list[str]:
    """The class names of a dataloader's first set."""
    if not cfg.get(loader):
        return []
    first = leaf_datasets(cfg[loader]['dataset'])[0]
    with DefaultScope.overwrite_default_scope('mmseg'):
        dataset = DATASETS.build({**first, 'pipeline': [], 'lazy_init': True})
    return list(dataset.metainfo.get('classes') or ())


def _class_heads(model: dict[str, Any]) -> list[tuple[str, dict]]:
    heads = []
    for name in ('decode_head', 'auxiliary_head'):
        part = model.get(name) or []
        heads += [(name, head) for head in (part if isinstance(part, list | tuple) else [part])]
    is_depth = 'Depth' in str(model.get('type'))
    return [] if is_depth else [(n, h) for n, h in heads if h.get('output', CLASSES) == CLASSES]


def _count_classes(heads: list[tuple[str, dict]], count: int, loader: str) -> None:
    for name, head in heads:
        if head.get('num_classes') is None:
            head['num_classes'] = count
        if head['num_classes'] != count:
            raise InputError(
                f'model.{name}.num_classes is {head["num_classes"]}, but {loader} has {count} '
                f'classes. Set it to {count}, or to None to follow the dataset.'
            )
