"""What a user of transformers would write to train depth in metres: a plain AdamW loop."""

from collections.abc import Callable
from itertools import chain, islice, repeat

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Backbone

from mmbanks.io.resizing import enlarge, network_shape, resize_photo
from mmbanks.networks.precision import has_fast_bfloat16

# As in Depth Anything's own training for metres.
VARIANCE_FOCUS, MAX_METRES = 0.5, 10
MEAN, STD = torch.tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])[..., None, None]


def _depth(model: torch.nn.Module, rgb: torch.Tensor) -> torch.Tensor:
    with torch.autocast(model.device.type, torch.bfloat16, has_fast_bfloat16(model.device)):
        return model(((rgb - MEAN) / STD).to(model.device)).predicted_depth.float().cpu()


def _collate(samples: list[dict]) -> tuple[torch.Tensor, torch.Tensor]:
    photos = torch.stack([sample['inputs'].flip(0) for sample in samples])
    return photos, torch.cat([sample['data_samples'].gt_depth_map.data for sample in samples])


def train_peer(
    dataset: Dataset, batch_size: int, size: int, device: str, steps: int, rate: float, share: float
) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a function from a photo to its depth. The encoder learns at `share` of `rate`."""
    torch.manual_seed(0)
    config = DepthAnythingConfig(depth_estimation_type='metric', max_depth=MAX_METRES)
    config.backbone_config.out_indices = [3, 6, 9, 12]  # the blocks that we tap, counted from 1
    model = DepthAnythingForDepthEstimation(config)
    model.backbone.load_state_dict(
        Dinov2Backbone.from_pretrained('facebook/dinov2-small').state_dict()
    )
    decoder = torch.nn.ModuleList([model.neck, model.head])
    for layer in decoder.modules():
        # As in the authors' code. transformers' own start passes a hundredth of the signal.
        if hasattr(layer, 'reset_parameters'):
            layer.reset_parameters()
    model.to(device)
    groups = [
        dict(params=model.backbone.parameters(), lr=share * rate),
        dict(params=decoder.parameters()),
    ]
    optimizer = torch.optim.AdamW(groups, rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, 10 * (step + 1) / steps) * (1 - step / steps)
    )
    loader = DataLoader(dataset, batch_size, shuffle=True, drop_last=True, collate_fn=_collate)
    model.train()
    for photos, truth in islice(chain.from_iterable(repeat(loader)), steps):
        valid = truth > 0
        error = _depth(model, photos)[valid].log() - truth[valid].log()
        (error.square().mean() - VARIANCE_FOCUS * error.mean() ** 2).sqrt().backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.eval()

    @torch.inference_mode()
    def depth_of(photo: np.ndarray) -> np.ndarray:
        small = torch.from_numpy(resize_photo(photo, network_shape(photo.shape, size, 14)))
        return enlarge(_depth(model, small.permute(2, 0, 1)[None])[0].numpy(), photo.shape)

    return depth_of
