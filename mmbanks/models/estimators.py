"""Whole models that predict depth. Segmentation alone uses the stock `EncoderDecoder`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import PixelData
from mmseg.models import EncoderDecoder, SegDataPreProcessor
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import add_prefix
from torch import Tensor

from mmbanks.errors import InputError
from mmbanks.io.resizing import enlarge
from mmbanks.kinds import DEPTH_KINDS

Samples = list[SegDataSample]


@MODELS.register_module()
class DepthDataPreProcessor(SegDataPreProcessor):
    """Marks padded depth as invalid; the host pads it with the void class, 255."""

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        if training:
            _check_label_sizes(data['inputs'], data['data_samples'])
        batch = super().forward(data, training)
        for sample in batch['data_samples'] if training else ():
            if 'gt_depth_map' in sample:
                height, width = sample.img_shape
                sample.gt_depth_map.data[:, height:] = torch.nan
                sample.gt_depth_map.data[:, :, width:] = torch.nan
        return batch


def _check_label_sizes(images: Sequence[Tensor], samples: Samples) -> None:
    for image, sample in zip(images, samples, strict=True):
        if 'gt_depth_map' in sample and sample.gt_depth_map.shape != image.shape[1:]:
            raise InputError(
                f'{sample.get("img_path")}: the training pipeline gave a {tuple(image.shape[1:])} '
                f'image but {sample.gt_depth_map.shape} depth. A transform such as Pad skips '
                'depth; use RandomView.'
            )


def _attach_depth(depth: Tensor, samples: Samples | None, kind: str) -> Samples:
    """Undo padding, flipping and resizing of (N, 1, H, W) and store it as `pred_depth_map`."""
    samples = samples or [SegDataSample() for _ in depth]
    for one, sample in zip(depth.split(1), samples, strict=True):
        left, right, top, bottom = sample.get('img_padding_size', (0, 0, 0, 0))
        one = one[..., top : one.shape[2] - bottom, left : one.shape[3] - right]
        if sample.get('flip'):
            one = one.flip(3 if sample.flip_direction == 'horizontal' else 2)
        whole = enlarge(one[0, 0].detach().cpu().numpy(), sample.get('ori_shape', one.shape[2:]))
        sample.pred_depth_map = PixelData(data=torch.from_numpy(whole)[None].to(one.device))
        sample.set_metainfo(dict(pred_kind=kind))
    return samples


@MODELS.register_module()
class DepthEncoderDecoder(EncoderDecoder):
    """`EncoderDecoder` for a depth head. Sets `pred_depth_map` and `pred_kind` on each sample."""

    @property
    def depth_kind(self) -> str:
        head: Any = getattr(self, 'depth_head', self.decode_head)
        return head.output

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.depth_kind not in DEPTH_KINDS:
            raise InputError(f'The depth head needs an output from {DEPTH_KINDS}.')

    def postprocess_result(
        self, seg_logits: Tensor, data_samples: Samples | None = None
    ) -> Samples:
        return _attach_depth(seg_logits, data_samples, self.depth_kind)

    def test_step(self, data: dict) -> Samples:
        """Runs images of one size together. Padding the others would change their scores."""
        by_size = defaultdict(list)
        for index, image in enumerate(data['inputs']):
            by_size[image.shape].append(index)
        results: dict[int, SegDataSample] = {}
        for indices in by_size.values():
            part = {key: [data[key][i] for i in indices] for key in ('inputs', 'data_samples')}
            results.update(zip(indices, super().test_step(part), strict=True))
        return [results[index] for index in sorted(results)]

    val_step = test_step


@MODELS.register_module()
class JointEncoderDecoder(DepthEncoderDecoder):
    """One encoder and one pair of banks under `decode_head` (classes) and `depth_head`."""

    def __init__(self, depth_head: dict, **options: Any) -> None:
        EncoderDecoder.__init__(self, **options)
        self.depth_head = MODELS.build(depth_head)

    def _decode_head_forward_train(
        self, inputs: Sequence[Tensor], data_samples: Samples
    ) -> dict[str, Tensor]:
        depth_losses = self.depth_head.loss(inputs, data_samples, self.train_cfg)
        class_losses = super()._decode_head_forward_train(inputs, data_samples)
        return class_losses | add_prefix(depth_losses, 'depth')

    def _init_decode_head(self, decode_head: dict) -> None:
        super()._init_decode_head(decode_head)
        self.out_channels += 1  # depth rides as a last channel, so that sliding windows carry it

    def encode_decode(self, inputs: Tensor, batch_img_metas: list[dict]) -> Tensor:
        """(N, classes + 1, H, W): logits, then depth."""
        features = self.extract_feat(inputs)
        heads = self.decode_head, self.depth_head
        return torch.cat([h.predict(features, batch_img_metas, self.test_cfg) for h in heads], 1)

    def postprocess_result(
        self, seg_logits: Tensor, data_samples: Samples | None = None
    ) -> Samples:
        samples = EncoderDecoder.postprocess_result(self, seg_logits[:, :-1], data_samples)
        return super().postprocess_result(seg_logits[:, -1:], samples)
