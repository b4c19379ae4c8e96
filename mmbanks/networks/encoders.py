"""Loads published encoder weights."""

import torch
from torch import nn

from mmbanks.weights.checkpoints import read_checkpoint
from mmbanks.weights.state import State, load_strictly, rename

# Covers the names of transformers (on disk and live), of the original release and of timm.
_DINOV2_NAMES = {
    r'^embeddings\.': '',
    r'^position_embeddings': 'pos_embed',
    r'^(patch_embeddings\.projection|patch_embed\.proj)\.': 'patch_embed.projection.',
    r'^(encoder\.layer|blocks)\.': 'layers.',
    r'^(layernorm|norm)\.': 'ln1.',
    r'\.norm(\d)\.': r'.ln\1.',
    r'\.attention\.(attention\.)?([qkv])(uery|ey|alue|_proj)\.': r'.attn.\2.',
    r'\.attention\.(output\.dense|o_proj)\.': '.attn.proj.',
    r'\.(layer_scale1\.lambda1|ls1\.gamma)': '.attn.gamma1.weight',
    r'\.(layer_scale2\.lambda1|ls2\.gamma)': '.ffn.gamma2.weight',
    r'\.mlp\.fc1\.': '.ffn.layers.0.0.',
    r'\.mlp\.fc2\.': '.ffn.layers.1.',
}


def convert_dinov2(state: State) -> State:
    """A published DINOv2 state dict under our names."""
    state = rename(state, _DINOV2_NAMES)
    state.pop('mask_token', None)  # used in pretraining only
    for query in [key for key in state if '.attn.q.' in key]:
        parts = [query.replace('.q.', f'.{part}.') for part in 'qkv']
        if all(key in state for key in parts):
            state[query.replace('.q.', '.qkv.')] = torch.cat([state.pop(key) for key in parts])
    return state


def read_dinov2(source: str, prefix: str = '') -> State:
    state = convert_dinov2(read_checkpoint(source)['state_dict'])
    return {prefix + key: value for key, value in state.items()}


def load_repvit(features: nn.Module, source: str) -> None:
    """Load a timm classifier's weights into its `features_only` form."""
    state = read_checkpoint(source)['state_dict']
    state = {key: value for key, value in state.items() if not key.startswith('head.')}
    load_strictly(features, rename(state, {r'^stages\.': 'stages_'}), source)
