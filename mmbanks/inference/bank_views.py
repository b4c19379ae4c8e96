"""Records a network's gates and offsets for one photo, and sorts them into rows to draw."""

import copy
import re

import numpy as np
import torch
from torch import nn

from mmbanks.drawing.banks import Row
from mmbanks.nn import recording

_ARROWS = (
    'Colour is the length of the move; arrows, not to scale, point to where the value is read.'
)
# By the last part of a module's name.
_ROWS = {
    'gate': (
        'Gates: how the feature bank reweights each block',
        'Each block, from the coarsest to the finest, multiplies every feature by a factor; 1 '
        'changes nothing.\nColour is how far the factors lie from 1 on average, so the bank acts '
        'most where it is bright.',
    ),
    'up': (
        'Offsets: how the sampling bank steers upsampling',
        'Each block enlarges its features, reading each value away from where plain resizing '
        f'would.\n{_ARROWS}',
    ),
    'down': (
        'Offsets of the guide: how each block reads the bank',
        f'Before it steers a block, the sampling bank is itself resampled to fit.\n{_ARROWS}',
    ),
    'photo_sampler': (
        'Offsets of the photo stage: how the photo moves edges',
        f'The result is enlarged once more, steered by the photo itself.\n{_ARROWS}',
    ),
}
_HEADS = {'decode_head': 'Classes. ', 'depth_head': 'Depth. '}


@torch.inference_mode()
def bank_rows(network: nn.Module, photos: torch.Tensor, shape: tuple[int, ...]) -> list[Row]:
    """Of a `PhotoNetwork` for a batch of one. Offsets are in the pixels of a photo of `shape`."""
    # The twin shares the weights but not the hooks, which would see other threads' photos.
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared)
    twin.model.test_cfg['mode'] = 'whole'  # of sliding windows, only the last would be recorded
    with recording(twin) as record:
        twin(photos)
    maps = {name: gate[0].cpu().numpy() for name, gate in record.gates.items()}
    for name, offsets in record.offsets.items():
        pixel = np.divide(shape[:2], record.input_sizes[name])[::-1]
        by_axis = offsets[0].float().unflatten(0, (2, -1)).cpu().numpy()
        maps[name] = by_axis * pixel[:, None, None, None]
    heads = [head for head in _HEADS if hasattr(twin.model, head)]
    rows = []
    for head in heads:
        for part, (heading, explanation) in _ROWS.items():
            names = [n for n in maps if n.startswith(f'model.{head}.') and n.endswith(f'.{part}')]
            if panels := {_title(name): maps[name] for name in names}:
                task = _HEADS[head] if len(heads) > 1 else ''
                rows.append(Row(task + heading, explanation, panels))
    return rows


def _title(name: str) -> str:
    block = re.search(r'\.blocks\.(\d+)\.', name)
    return f'Block {int(block[1]) + 1}' if block else 'Photo stage'
