"""Builders of backbones. They import mmpretrain only when one of its networks is wanted."""

import importlib
import importlib.util
from typing import Any

from mmseg.registry import MODELS
from torch import nn

from mmbanks.errors import InputError
from mmbanks.imports import quiet_host
from mmbanks.networks.dinov2 import DINOv2
from mmbanks.networks.neck import passing_photo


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
def build_dinov2(with_photo: bool = False, **options: Any) -> nn.Module:
    return passing_photo(DINOv2(**options), with_photo)


@MODELS.register_module('RepViT')
def build_repvit(with_photo: bool = False, **options: Any) -> nn.Module:
    import_mmpretrain()
    from mmbanks.models.repvit import RepViT

    return passing_photo(RepViT(**options), with_photo)


@MODELS.register_module('WithPhoto')
def build_with_photo(backbone: dict, **options: Any) -> nn.Module:
    """Any backbone, with its weights' names unchanged, that passes its input on to the neck."""
    return passing_photo(MODELS.build({**backbone, **options}), True)  # the host adds `pretrained`
