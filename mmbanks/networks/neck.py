"""The banks as a neck, which takes what a backbone gives."""

from collections.abc import Sequence

from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.networks.precision import HasPrecision
from mmbanks.nn import BankedFeatures, Banks


class BankNeck(HasPrecision, Banks):
    """`mmbanks.nn.Banks` in the model's precision."""

    def forward(self, inputs: Sequence[Tensor], photo: Tensor | None = None) -> BankedFeatures:
        """`inputs` are the backbone's maps, followed by the photo if it passes that on."""
        if len(inputs) > len(self.in_channels) and inputs[-1].shape[1] == 3:
            inputs, photo = inputs[:-1], inputs[-1]
        if self.photo_stem is not None and photo is None:
            raise InputError(
                'BankNeck has photo_stage=True, but the backbone does not pass the photo on. Set '
                "with_photo=True on DINOv2 or RepViT, or wrap another: dict(type='WithPhoto', "
                'backbone=dict(...)).'
            )
        with self.autocast(inputs[0]):
            return super().forward(inputs, photo)


def passing_photo(backbone: nn.Module, passes: bool) -> nn.Module:
    # The host's EncoderDecoder gives a neck nothing but the backbone's output.
    if passes:
        backbone.register_forward_hook(_append_input)
    return backbone


def _append_input(_: nn.Module, inputs: tuple, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (*maps, inputs[0])
