"""The JSON that every stored model carries: its network, preprocessing and outputs."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from mmbanks.errors import check_choice, reading
from mmbanks.io.files import StrPath, check_version
from mmbanks.io.resizing import check_size
from mmbanks.kinds import CLASSES, DEPTH_KINDS
from mmbanks.weights.sources import is_hub_id

FORMAT_VERSION = 1

_TRAINING_ONLY = {'auxiliary_head', 'train_cfg', 'init_cfg', 'pretrained', 'loss_decode', 'sampler'}


@dataclass(frozen=True)
class Description:
    model: dict[str, Any]  # the config of the network, with its normalisation
    size: int | None  # the input's short side; None if the test pipeline has no ResizeForNetwork
    multiple: int  # of each side of the input
    depth_kind: str | None
    classes: list[str] | None = None
    palette: list[list[int]] | None = None
    trained_sizes: list[int] | None = None  # the least and the greatest, if training varied them

    @classmethod
    def from_config(cls, cfg: Any, model: Any, metainfo: dict[str, Any]) -> Description:
        """Of the `model` built from `cfg`. `metainfo` is the dataset's, and names the classes."""
        resize = resize_step(cfg)
        multiple = resize.get('multiple', 14) if resize else getattr(model.backbone, 'MULTIPLE', 32)
        has_classes = getattr(model.decode_head, 'output', CLASSES) == CLASSES
        steps = nested_dicts(cfg.get('train_dataloader'))
        sizes = [n for step in steps if step.get('type') == 'RandomSizeView' for n in step['sizes']]
        return cls(
            model=network_of(cfg),
            size=resize.get('size'),
            multiple=multiple,
            depth_kind=getattr(model, 'depth_kind', None),
            classes=list(metainfo.get('classes', ())) if has_classes else None,
            palette=metainfo.get('palette') if has_classes else None,
            trained_sizes=[min(sizes), max(sizes)] if sizes else None,
        )

    @classmethod
    def from_json(cls, text: str, source: StrPath) -> Description:
        with reading(source, "the model's description"):
            fields = json.loads(text)
            check_version(source, fields.pop('format_version'), FORMAT_VERSION)
            description = cls(_without_training(fields.pop('model')), **fields)
        check_choice(f'{source}: depth_kind', description.depth_kind, (*DEPTH_KINDS, None))
        for size in (description.multiple, *(description.trained_sizes or ())):
            check_size(size)
        return description

    def knows_size(self, size: int) -> bool:
        """Whether the network has learned how large things look at this size."""
        sizes = self.trained_sizes or [self.size or size]
        return size == self.size or min(sizes) <= size <= max(sizes)

    def to_json(self) -> str:
        return json.dumps({'format_version': FORMAT_VERSION, **asdict(self)})


def as_stored(value: Any) -> Any:
    """`value` as it comes back from JSON."""
    return json.loads(json.dumps(value, default=str))


def network_of(cfg: Any) -> dict[str, Any]:
    """The config's network and normalisation, as a description holds them."""
    model = cfg.model.get('module', cfg.model)  # test-time augmentation wraps it
    network = {'data_preprocessor': cfg.get('data_preprocessor'), **model}
    network = _without_training(as_stored(network))
    for part in nested_dicts(network['backbone']):
        if (weights := part.get('weights')) and not is_hub_id(str(weights)):
            part['weights'] = None  # a local path may be private
    return network


def resize_steps(loader: Any) -> list[dict]:
    return [step for step in nested_dicts(loader) if step.get('type') == 'ResizeForNetwork']


def resize_step(cfg: Any) -> dict:
    """The step that gives a config's model its size; empty if there is none."""
    return (resize_steps(cfg.get('test_dataloader') or cfg.get('val_dataloader')) or [{}])[0]


def _without_training(config: Any) -> Any:
    if isinstance(config, list):
        return [_without_training(part) for part in config]
    if not isinstance(config, dict):
        return config
    return {k: _without_training(v) for k, v in config.items() if k not in _TRAINING_ONLY}


def nested_dicts(value: Any) -> Iterator[dict]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nested_dicts(part)
