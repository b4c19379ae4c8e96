"""How long a config's training step takes on this machine."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from mmengine import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from mmengine.runner import Runner

from mmbanks.engine.feature_cache import FeatureCache
from mmbanks.imports import quiet_host
from mmbanks.models.loading import build_model
from mmbanks.networks.devices import choose_device
from mmbanks.networks.precision import set_precision


def step_seconds(
    cfg: Config, cached: bool = False, steps: int = 4, device: str | None = None
) -> float:
    """The fastest of a few steps on one real batch, from random weights."""
    with (
        DefaultScope.overwrite_default_scope('mmseg'),
        quiet_host(),
        TemporaryDirectory() as folder,
    ):
        model = build_model(cfg).to(choose_device(device, training=True)).train()
        set_precision(model, cfg.get('precision', 'auto'))
        if cached:
            model.backbone.cache = FeatureCache(Path(folder), model.backbone)
        optimizer = build_optim_wrapper(model, dict(cfg.optim_wrapper, paramwise_cfg=None))
        loader = dict(cfg.train_dataloader, num_workers=0, persistent_workers=False)
        batch = next(iter(Runner.build_dataloader(loader)))
        times = []
        for _ in range(steps):
            start = time.perf_counter()
            float(model.train_step(batch, optimizer)['loss'].detach())  # waits for a GPU
            times.append(time.perf_counter() - start)
    return min(times)
