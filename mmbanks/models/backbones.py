"""Builders of backbones. They import mmpretrain only when one of its networks is wanted."""

import importlib
import importlib.util
from collections.abc import Sequence
from typing import Any

from mmseg.registry import MODELS
from torch import Tensor, nn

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
def build_dinov2(with_photo: bool = False, **options: Any) -> nn.Module:
    import_mmpretrain()
    from mmbanks.models.dinov2 import DINOv2

    return _passing_photo(DINOv2(**options), with_photo)


@MODELS.register_module('RepViT')
def build_repvit(with_photo: bool = False, **options: Any) -> nn.Module:
    import_mmpretrain()
    from mmbanks.models.repvit import RepViT

    return _passing_photo(RepViT(**options), with_photo)


@MODELS.register_module('WithPhoto')
def build_with_photo(backbone: dict, **options: Any) -> nn.Module:
    """Any backbone, with its weights' names unchanged, that passes its input on to the neck."""
    return _passing_photo(MODELS.build({**backbone, **options}), True)  # the host adds `pretrained`


def _passing_photo(backbone: nn.Module, passes: bool) -> nn.Module:
    # The host's EncoderDecoder gives a neck nothing but the backbone's output.
    if passes:
        backbone.register_forward_hook(_append_input)
    return backbone


def _append_input(_: nn.Module, inputs: tuple, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (*maps, inputs[0])
