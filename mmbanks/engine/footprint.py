"""Counts a model's parameters and operations."""

from typing import NamedTuple

import torch
from mmengine import Config
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from mmbanks.imports import quiet_host
from mmbanks.models.loading import build_model
from mmbanks.networks.precision import set_precision
from mmbanks.nn.decoder import BankDecoder


class Footprint(NamedTuple):
    parameters: int
    unused_unit: int  # the parameters that the paper also counts, and never uses
    flops: int  # 2 x multiply-adds of convolutions and linear layers
    attention_flops: int  # the same for the two products inside attention


def _count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def footprint(cfg: Config, size: int) -> Footprint:
    """For one `size` x `size` image. Runs on shapes alone, and fetches no weights."""
    with quiet_host():
        model = build_model(cfg)
    model.to('meta').eval()
    set_precision(model, 'float32')
    image = torch.empty(1, 3, size, size, device='meta')
    with FlopCounterMode(display=False) as counter:
        model.encode_decode(image, [dict(img_shape=image.shape[2:])])
    attention = counter.get_flop_counts()['Global'].get(torch.ops.aten.bmm, 0)
    decoders = [module for module in model.modules() if isinstance(module, BankDecoder)]
    unused = sum(_count(decoder.blocks[0].unit) for decoder in decoders)
    return Footprint(_count(model), unused, counter.get_total_flops() - attention, attention)
