"""Builds models through the host, from a config or from a stored description."""

from mmengine import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmseg.registry import MODELS
from torch import nn

from mmbanks.errors import InputError, reading
from mmbanks.imports import quiet_host
from mmbanks.io.files import StrPath
from mmbanks.models.backbones import import_mmpretrain
from mmbanks.networks.loading import load_with
from mmbanks.weights.description import Description, nested_dicts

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
    """The host's model in evaluation mode, from its weights alone."""
    return load_with(build_described, source)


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
