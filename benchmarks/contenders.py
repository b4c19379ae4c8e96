"""The models that are timed. Their decoders' weights are random, which does not change the time."""

from pathlib import Path
from typing import Any

from harness import ROOT


def config_path(decoder: str) -> str:
    return str(ROOT / 'configs' / 'depth' / f'vits_{decoder}_nyu.py')


def peer_precisions() -> list[str]:
    """The last is the one that we run in. Emulated bfloat16 would only slow the peer down."""
    from mmbanks.networks.devices import choose_device
    from mmbanks.networks.precision import has_fast_bfloat16

    return ['float32', 'bfloat16'] if has_fast_bfloat16(choose_device(None)) else ['float32']


def peer_model() -> Any:
    """Depth Anything's ViT-S form, as transformers builds it by default."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    return DepthAnythingForDepthEstimation(DepthAnythingConfig())


def save_untrained(decoder: str, path: Path) -> Path:
    """A checkpoint of vits_DECODER_nyu.py with the real encoder."""
    from mmbanks.engine.configs import read_config
    from mmbanks.models.loading import build_model
    from mmbanks.weights.checkpoints import write_checkpoint
    from mmbanks.weights.description import Description

    cfg = read_config(config_path(decoder))
    model = build_model(cfg)
    model.backbone.init_weights()
    write_checkpoint(
        path, Description.from_config(cfg, model, {}), dict(state_dict=model.state_dict())
    )
    return path
