"""Loads Depth Anything V1 and V2 checkpoints, in the original and the transformers format."""

import os
import re

from torch import nn

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath
from mmbanks.kinds import RELATIVE
from mmbanks.networks.encoders import convert_dinov2
from mmbanks.weights.description import Description
from mmbanks.weights.sources import needs_transformers, transformers_settings
from mmbanks.weights.state import State, rename

_BLOCKS = 'decode_head.decoder.blocks.'
_DECODER_NAMES = {
    # The original format, to that of transformers.
    r'^depth_head\.projects\.(\d)': r'neck.reassemble_stage.layers.\1.projection',
    r'^depth_head\.resize_layers\.(\d)': r'neck.reassemble_stage.layers.\1.resize',
    **{rf'^depth_head\.scratch\.layer{i + 1}_rn': f'neck.convs.{i}' for i in range(4)},
    **{
        rf'^depth_head\.scratch\.refinenet{4 - i}': f'neck.fusion_stage.layers.{i}'
        for i in range(4)
    },
    r'^depth_head\.scratch\.output_conv1': 'head.conv1',
    r'^depth_head\.scratch\.output_conv2\.0': 'head.conv2',
    r'^depth_head\.scratch\.output_conv2\.2': 'head.conv3',
    # And on to ours.
    r'^neck\.reassemble_stage\.layers\.(\d)\.projection': r'neck.reassemble.\1.0',
    r'^neck\.reassemble_stage\.layers\.(\d)\.resize': r'neck.reassemble.\1.1',
    r'^neck\.convs\.': 'decode_head.decoder.adapt.',
    r'^neck\.fusion_stage\.layers\.': _BLOCKS,
    r'\.(residual_layer|resConfUnit)1\.': '.skip_unit.',
    r'\.(residual_layer|resConfUnit)2\.': '.unit.',
    r'\.convolution(\d)\.': r'.conv\1.',
    r'\.(projection|out_conv)\.': '.output_conv.',
    r'^head\.conv3': 'decode_head.conv_seg',
    r'^head\.': 'decode_head.task.',
}
_ENCODER = re.compile(r'(pretrained|backbone)\.')
_BANK_PARTS = re.compile(r'neck\.(feature|sampling)_bank\.|.*\.(gate|upsampler)\.')
_V2_TAPS = {12: [2, 5, 8, 11], 24: [4, 11, 17, 23]}
_V2_NAME = re.compile(r'(?<![a-z])(da|(depth)?anything)?v2')
_V1_NAME = re.compile(r'(?<![a-z])(da|(depth)?anything)?v1|anything[_-]vit[sbl]14')


def recognises(state: State) -> bool:
    return 'depth_head.projects.0.weight' in state or 'neck.convs.0.weight' in state


def convert(state: State) -> State:
    encoder = {k.partition('.')[2]: v for k, v in state.items() if _ENCODER.match(k)}
    decoder = rename({k: v for k, v in state.items() if not _ENCODER.match(k)}, _DECODER_NAMES)
    unused = f'{_BLOCKS}0.skip_unit.'  # the deepest block has nothing to fuse
    return {f'backbone.{key}': value for key, value in convert_dinov2(encoder).items()} | {
        key: value for key, value in decoder.items() if not key.startswith(unused)
    }


def neutral_banks(model: nn.Module, description: Description, source: StrPath) -> State:
    """Weights for the banks of `model`, if it has any, that leave the published output as it is."""
    head = model.get_submodule('decode_head')
    taps = description.model['backbone']['out_indices']
    is_alike = getattr(head, 'output', None) == RELATIVE and head.task.activation == 'relu'
    if not (is_alike and head.align_corners and list(model.backbone.out_indices) == taps):
        raise InputError(
            f"{source} holds Depth Anything's weights. They need a head with output='{RELATIVE}', "
            "activation='relu', align_corners=True and output_conv=True, and out_indices="
            f'{taps}; see configs/depth/vits_bank_nyu_finetune.py.'
        )
    head.decoder.neutralise_banks()
    return {key: value for key, value in model.state_dict().items() if _BANK_PARTS.match(key)}


def _taps(source: StrPath, depth: int) -> list[int]:
    """V1 and V2 have the same weights by name and shape, so only the file's name tells."""
    name = os.path.basename(os.path.abspath(source)).lower()
    is_v1, is_v2 = (bool(pattern.search(name)) for pattern in (_V1_NAME, _V2_NAME))
    if is_v1 == is_v2:
        raise InputError(
            f"{source} holds Depth Anything's weights, but V1 and V2 look alike and read different "
            'blocks. Put v1 or v2 in its name, as in depth_anything_v2_vits.pth.'
        )
    return list(range(depth - 4, depth)) if is_v1 else _V2_TAPS[depth]


def describe(state: State, source: StrPath) -> Description:
    """The baseline model that holds these converted weights; its sizes are read from them."""
    settings = transformers_settings(source)
    # The metric variants have the same weights by name, and a sigmoid for an output.
    if needs_transformers(settings) or 'metric' in os.path.basename(source).lower():
        raise InputError(f'{source} is a metric Depth Anything model; only relative ones load.')
    with reading(source, "Depth Anything's weights"):
        width = state['backbone.cls_token'].shape[-1]
        depth = sum(key.endswith('.attn.qkv.weight') for key in state)
        pyramid = [len(state[f'neck.reassemble.{level}.0.bias']) for level in range(4)]
        encoder = settings.get('backbone_config', {})
        arch = dict(
            embed_dims=width,
            num_layers=depth,
            num_heads=encoder.get('num_attention_heads', width // 64),
            feedforward_channels=len(state['backbone.layers.0.ffn.layers.0.0.bias']),
        )
        taps = [index - 1 for index in encoder.get('out_indices', ())] or _taps(source, depth)
        channels = len(state['decode_head.decoder.adapt.0.weight'])
    model = dict(
        type='DepthEncoderDecoder',
        data_preprocessor=dict(
            type='DepthDataPreProcessor',
            mean=[123.675, 116.28, 103.53],
            std=[58.395, 57.12, 57.375],
            bgr_to_rgb=True,
        ),
        backbone=dict(type='DINOv2', arch=arch, weights=None, out_indices=taps),
        neck=dict(
            type='BankNeck',
            in_channels=[width] * 4,
            pyramid_channels=pyramid,
            feature_bank=False,
            sampling_bank=False,
        ),
        decode_head=dict(
            type='BankRefineHead',
            in_channels=pyramid,
            channels=channels,
            output=RELATIVE,
            activation='relu',
            stride=3.5,
            align_corners=True,
            feature_bank=False,
            guided_up=False,
            guided_down=False,
        ),
        test_cfg=dict(mode='whole'),
    )
    return Description(model, size=518, multiple=14, depth_kind=RELATIVE)
