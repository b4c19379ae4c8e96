"""An idea that did not win, so it is no part of the package: global context in the feature bank."""

from collections.abc import Sequence

import torch
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmbanks.models.bank_neck import BankedFeatures, BankNeck
from mmbanks.weights.describing import BUILDABLE

BUILDABLE.add('ContextNeck')  # so that the study can time its checkpoints


@MODELS.register_module()
class ContextNeck(BankNeck):
    """Adds a projection of the encoder's mean tokens to every pixel of the feature bank."""

    def __init__(self, in_channels: Sequence[int], bank_channels: int, **options: object) -> None:
        super().__init__(in_channels, bank_channels, **options)
        self.context = nn.Linear(sum(in_channels), bank_channels, bias=False)

    def forward(self, inputs: Sequence[Tensor]) -> BankedFeatures:
        features = super().forward(inputs)
        means = torch.cat([x.mean((2, 3)) for x in inputs], dim=1)
        context = self.context(means.to(self.context.weight.dtype))
        bank = features.feature_bank
        return features._replace(feature_bank=bank + context[..., None, None].to(bank.dtype))
