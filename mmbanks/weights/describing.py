"""From a config to a model's description, and from a description back to a model."""

import json
from collections.abc import Iterator
from typing import Any

from mmengine import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmseg.registry import MODELS
from torch import nn

from mmbanks.core.description import Description
from mmbanks.core.errors import InputError, reading
from mmbanks.core.files import StrPath
from mmbanks.core.imports import quiet_host
from mmbanks.models.backbones import import_mmpretrain
from mmbanks.weights.reading import is_hub_id

_TRAINING_ONLY = {'auxiliary_head', 'train_cfg', 'init_cfg', 'pretrained', 'loss_decode', 'sampler'}

# Options that change what a network computes, but not the names or shapes of its weights.
_WEIGHTLESS = ('out_indices', 'gate', 'activation', 'align_corners')

# A config's `type` can name any importable function, so a stored one may use only these.
BUILDABLE = {
    'EncoderDecoder', 'DepthEncoderDecoder', 'JointEncoderDecoder',
    'SegDataPreProcessor', 'DepthDataPreProcessor', 'BankNeck', 'BankRefineHead',
    'DINOv2', 'RepViT', 'ResNet', 'ResNetV1c', 'ResNetV1d', 'ResNeXt', 'SwinTransformer',
    'MixVisionTransformer', 'MSCAN', 'MobileNetV2', 'mmpretrain.ConvNeXt',
    'BN', 'SyncBN', 'GN', 'LN', 'LN2d', 'ReLU', 'ReLU6', 'GELU',
}  # fmt: skip


def _without_training(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {k: _without_training(v) for k, v in config.items() if k not in _TRAINING_ONLY}


def nested_dicts(value: Any) -> Iterator[dict]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nested_dicts(part)


def describe(cfg: Config, model: nn.Module, metainfo: dict[str, Any]) -> Description:
    """`metainfo` is the dataset's, and names the classes."""
    loader = cfg.get('test_dataloader') or cfg.get('val_dataloader')
    resize = next((d for d in nested_dicts(loader) if d.get('type') == 'ResizeForNetwork'), None)
    has_classes = getattr(model.decode_head, 'output', 'classes') == 'classes'
    network = {'data_preprocessor': cfg.get('data_preprocessor'), **cfg.model}
    if not is_hub_id(network['backbone'].get('weights') or ''):
        network['backbone'] = {  # a local path means nothing elsewhere, and may be private
            key: None if key == 'weights' else value for key, value in network['backbone'].items()
        }
    return Description(
        model=json.loads(json.dumps(_without_training(network), default=str)),
        size=resize['size'] if resize else None,
        multiple=resize.get('multiple', 14) if resize else getattr(model.backbone, 'MULTIPLE', 32),
        depth_kind=getattr(model, 'depth_kind', None),
        classes=list(metainfo.get('classes', ())) if has_classes else None,
        palette=metainfo.get('palette') if has_classes else None,
    )


def build_described(description: Description, source: StrPath) -> nn.Module:
    """The network with untrained weights. Builds nothing outside `BUILDABLE`, and reads no file."""
    import mmbanks.plugin  # noqa: F401

    with reading(source, "the model's description"):
        config = _without_training(description.model)
        for part in nested_dicts(config):
            named = part.get('_scope_') or part.get('type', 'ReLU')
            if '_scope_' in part or named not in BUILDABLE:
                raise InputError(
                    f'{source} describes a part, {named!r}, that mmbanks does not build from a '
                    'weights file, since that could run code. Use the model with its config: '
                    'mmbanks test CONFIG CHECKPOINT.'
                )
            if named.startswith('mmpretrain.'):
                import_mmpretrain()
        with DefaultScope.overwrite_default_scope('mmseg'), quiet_host():
            return revert_sync_batchnorm(MODELS.build(Config(dict(model=config)).model))


def _weightless_settings(model: nn.Module) -> dict[str, str]:
    return {
        f'{option} of {name or "the model"}': json.dumps(value)
        for name, module in model.named_modules()
        for option in _WEIGHTLESS
        if isinstance(value := vars(module).get(option), bool | str | list | tuple)
    }


def check_same_network(model: nn.Module, description: Description, source: StrPath) -> None:
    """Refuse a model that would take these weights without complaint and compute something else."""
    try:
        trained = _weightless_settings(build_described(description, source))
    except InputError:  # it has parts of the user's own, so only its weights can be compared
        return
    for setting, value in _weightless_settings(model).items():
        if trained.get(setting, value) != value:
            raise InputError(
                f'{source} was trained with {trained[setting]} as the {setting}, but the config '
                f'has {value}. Use the config that it was trained with.'
            )
