"""Trains one run of the study, unless its checkpoint is there."""

from pathlib import Path

from caching import remember_features
from mmengine import Config

from mmbanks.engine.runner import BankRunner


def trained(cfg: Config) -> Path:
    checkpoint = Path(cfg.work_dir, f'iter_{cfg.train_cfg.max_iters}.pth')
    if not checkpoint.is_file():
        runner = BankRunner.from_cfg(cfg)
        if cfg.model.backbone.frozen_stages == 12:
            remember_features(runner.model.backbone)
        runner.train()
    return checkpoint
