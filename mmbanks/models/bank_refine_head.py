"""The one decode head, for depth and for segmentation, with the host's labels and losses."""

from collections.abc import Sequence

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.kinds import CLASSES, METRES
from mmbanks.models.losses import DetailLoss
from mmbanks.networks.head import BankHead
from mmbanks.nn.resampling import resize


@MODELS.register_module()
class BankRefineHead(BankHead, BaseDecodeHead):
    """`BankHead`, which lists the options, as a decode head of the host."""

    def predict_by_feat(self, seg_logits: Tensor, batch_img_metas: list[dict]) -> Tensor:
        meta = batch_img_metas[0]
        is_window = isinstance(meta['img_shape'], torch.Size)  # so the host marks a sliding one
        size = meta['img_shape'] if is_window else meta.get('pad_shape', meta['img_shape'])
        return self.to_size(seg_logits, size[:2])

    def loss_by_feat(
        self, seg_logits: Tensor, batch_data_samples: Sequence[SegDataSample]
    ) -> dict[str, Tensor]:
        if self.output == CLASSES:
            return super().loss_by_feat(seg_logits, batch_data_samples)
        return self._depth_losses(seg_logits, batch_data_samples)

    def _depth_losses(self, depth: Tensor, samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        """A label's invalid pixels are NaN."""
        kinds = [sample.get('depth_kind') for sample in samples]
        if None in kinds:
            raise InputError('A depth head needs LoadDepth and PackInputs in the pipeline.')
        target = torch.stack([sample.gt_depth_map.data for sample in samples])
        depth = resize(depth, target.shape[2:], self.align_corners)
        terms = self.loss_decode
        losses: dict[str, Tensor] = {}
        for term in terms if isinstance(terms, nn.ModuleList) else [terms]:
            if isinstance(term, DetailLoss):
                value = term(depth, target, self.output, kinds)
            else:
                for sample in samples:
                    self._check_label(sample)
                value = term(depth, target)
            losses[term.loss_name] = value + losses.get(term.loss_name, 0)
        return losses

    def _check_label(self, sample: SegDataSample) -> None:
        if (found := sample.depth_kind) != self.output:
            fix = (
                "set output='relative_inverse_depth' on the head"
                if self.output == METRES
                else 'add ToRelativeInverseDepth to the pipeline'
            )
            raise InputError(
                f'The head predicts {self.output}, but {sample.get("img_path")} is labelled in '
                f'{found}: {fix}, or use DetailLoss.'
            )
