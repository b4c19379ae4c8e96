"""Builders that import mmpretrain only when one of its backbones is wanted."""

import importlib
import importlib.util
from typing import Any

from mmseg.registry import MODELS
from torch import nn

from mmbanks.errors import InputError
from mmbanks.imports import quiet_host


def import_mmpretrain() -> None:
    try:
        with quiet_host():
            importlib.import_module('mmpretrain.models')
    except Exception as error:
        if all(importlib.util.find_spec(name) for name in ('pycocotools', 'transformers')):
            raise InputError(
                'mmpretrain cannot be imported while both pycocotools and transformers 5 are '
                f'installed ({error}). Uninstall one of the two.'
            ) from error
        raise


@MODELS.register_module('DINOv2')
def build_dinov2(**options: Any) -> nn.Module:
    import_mmpretrain()
    from mmbanks.models.dinov2 import DINOv2

    return DINOv2(**options)


@MODELS.register_module('RepViT')
def build_repvit(**options: Any) -> nn.Module:
    import_mmpretrain()
    from mmbanks.models.repvit import RepViT

    return RepViT(**options)
