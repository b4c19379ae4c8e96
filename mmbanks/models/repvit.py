"""timm's RepViT through mmpretrain's wrapper."""

from mmengine.logging import MMLogger
from mmpretrain.models import TIMMBackbone
from torch import Tensor, nn

from mmbanks.errors import check_choice
from mmbanks.networks.encoders import load_repvit
from mmbanks.networks.precision import HasPrecision
from mmbanks.nn.resampling import at_least_float32

ARCHS = ('m0_9', 'm1_0', 'm1_1', 'm1_5', 'm2_3')


class RepViT(HasPrecision, TIMMBackbone):
    """Gives maps at strides 4, 8, 16 and 32.

    Args:
        arch: timm's name without 'repvit_'.
        weights: A hub id, folder or file that `init_weights` loads; None starts at random.
        with_cp: Recompute each stage in the backward pass, to save memory.
    """

    def __init__(self, arch: str, weights: str | None, with_cp: bool = False) -> None:
        check_choice('arch', arch, ARCHS)
        logger = MMLogger.get_current_instance()
        level = logger.level
        logger.setLevel('WARNING')  # the wrapper logs its maps' shapes, even in `predict`
        super().__init__(f'repvit_{arch}', features_only=True)
        logger.setLevel(level)
        # Statistics over one GPU's four images are too noisy. A lone process reverts this.
        nn.SyncBatchNorm.convert_sync_batchnorm(self.timm_model)
        self.weights = weights
        self.timm_model.set_grad_checkpointing(with_cp)

    def init_weights(self) -> None:
        if self.weights is not None:
            load_repvit(self.timm_model, self.weights)
        self._is_init = True

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        with self.autocast(x):
            return tuple(map(at_least_float32, super().forward(x)))
