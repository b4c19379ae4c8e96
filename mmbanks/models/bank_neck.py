"""The banks as a neck of the host."""

from collections.abc import Sequence

from mmseg.registry import MODELS
from torch import Tensor

from mmbanks.models.precision import HasPrecision
from mmbanks.nn import BankedFeatures, Banks


@MODELS.register_module()
class BankNeck(HasPrecision, Banks):
    """`mmbanks.nn.Banks` in the model's precision."""

    def forward(self, inputs: Sequence[Tensor]) -> BankedFeatures:
        with self.autocast(inputs[0]):
            return super().forward(inputs)
