"""From a name or file to a loaded network: `read_model`, `build_described`, then `load_into`."""

import json
from typing import Any

from mmengine import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmseg.registry import MODELS
from torch import nn

from mmbanks.errors import InputError, reading
from mmbanks.imports import quiet_host
from mmbanks.io.files import StrPath
from mmbanks.models import depth_anything
from mmbanks.models.backbones import import_mmpretrain
from mmbanks.models.encoders import read_dinov2
from mmbanks.weights.checkpoints import read_checkpoint
from mmbanks.weights.description import Description, nested_dicts
from mmbanks.weights.state import load_strictly

# Options that change what a network computes, but not the names or shapes of its weights.
_WEIGHTLESS = ('out_indices', 'gate', 'activation', 'align_corners', 'limit')

# A config's `type` can name any importable function, so a stored one may use only these.
BUILDABLE = {
    'EncoderDecoder', 'DepthEncoderDecoder', 'JointEncoderDecoder',
    'SegDataPreProcessor', 'DepthDataPreProcessor', 'BankNeck', 'BankRefineHead',
    'WithPhoto',
    'DINOv2', 'RepViT', 'ResNet', 'ResNetV1c', 'ResNetV1d', 'ResNeXt', 'SwinTransformer',
    'MixVisionTransformer', 'MSCAN', 'MobileNetV2', 'mmpretrain.ConvNeXt',
    'BN', 'SyncBN', 'GN', 'LN', 'LN2d', 'ReLU', 'ReLU6', 'GELU',
}  # fmt: skip


def load_model(source: StrPath) -> tuple[nn.Module, Description]:
    """A model in evaluation mode, from its weights alone."""
    content = read_model(source)
    if (description := content['description']) is None:
        raise InputError(
            f"{source} is neither an mmbanks model nor Depth Anything's, so its network is unknown."
        )
    model = build_described(description, source)
    load_into(model, content, source)
    model.eval()
    return model, description


def read_model(source: StrPath) -> dict[str, Any]:
    """`read_checkpoint`, with the whole `state_dict` under our names."""
    content = read_checkpoint(source)
    if content['description'] and 'encoder' in content:
        content['state_dict'] |= read_dinov2(content['encoder'], prefix='backbone.')
    elif depth_anything.recognises(content['state_dict']):
        state = depth_anything.convert(content['state_dict'])
        description = depth_anything.describe(state, source)
        content.update(state_dict=state, description=description, is_depth_anything=True)
    return content


def build_described(description: Description, source: StrPath) -> nn.Module:
    """The network with untrained weights. Builds nothing outside `BUILDABLE`, and reads no file."""
    with reading(source, "the model's description"):
        for part in nested_dicts(description.model):
            named = part.get('_scope_') or part.get('type', 'ReLU')
            if '_scope_' in part or named not in BUILDABLE:
                raise InputError(
                    f'{source} describes a part, {named!r}, that mmbanks does not build from a '
                    'weights file, since that could run code. Use the model with its config: '
                    'mmbanks test CONFIG CHECKPOINT.'
                )
            if named.startswith('mmpretrain.'):
                import_mmpretrain()
        with quiet_host():
            return revert_sync_batchnorm(build_model(Config(dict(model=description.model))))


def build_model(cfg: Config) -> nn.Module:
    """The config's model, before `init_weights`."""
    with DefaultScope.overwrite_default_scope('mmseg'):
        return MODELS.build(cfg.model)


def load_into(model: nn.Module, content: dict[str, Any], source: StrPath) -> None:
    """Load what `read_model` gave: ours, Depth Anything's or a plain state dict."""
    description, state = content['description'], content['state_dict']
    if content.get('is_depth_anything'):
        state = depth_anything.neutral_banks(model, description, source) | state
    kind = getattr(model, 'depth_kind', None)
    if description and kind and description.depth_kind not in (kind, None):
        raise InputError(f'{source} predicts {description.depth_kind}, but the config says {kind}.')
    if not hasattr(model, 'auxiliary_head'):
        state = {k: v for k, v in state.items() if not k.startswith('auxiliary_head.')}
    load_strictly(model, state, source)


def _weightless_settings(model: nn.Module) -> dict[str, str]:
    return {
        f'{option} of {name or "the model"}': json.dumps(value)
        for name, module in model.named_modules()
        for option in _WEIGHTLESS
        if isinstance(value := vars(module).get(option), bool | float | str | list | tuple)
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
