"""Scores one trained run on every set of the study."""

import json
from pathlib import Path

from caching import remember_features
from mmengine import Config
from mmengine.runner import TestLoop

from mmbanks.core.files import atomic_path
from mmbanks.datasets.scenes import write_scenes
from mmbanks.engine.runner import BankRunner

# Choices are made on the sets named val; the others are only reported.
ROOM_SEEDS = {'val_rooms': range(1000, 1010), 'rooms': range(2000, 2020)}

_NYU_DEPTH = dict(type='StreamingDepthMetric', crop='eigen'), ('d1', 'abs_rel', 'rmse')
_EDGES = dict(type='StreamingDepthMetric', align='median', boundary=True), ('boundary_f1',)
_CLASSES = dict(type='IoUMetric'), ('mIoU',)


def rooms_folder(work_dir: Path, name: str) -> Path:
    folder = work_dir / name
    if not folder.is_dir():
        write_scenes(folder.with_suffix('.partial'), ROOM_SEEDS[name], 480, 640)
        folder.with_suffix('.partial').rename(folder)
    return folder


def _score(runner: BankRunner, dataset: dict, label: str, protocol: tuple, sharpen: bool) -> dict:
    loading = [dict(type='LoadPhoto'), dict(type=label)]
    pipeline = [
        dict(type='Remembered', transforms=loading),
        dict(runner.cfg.test_dataloader.dataset.pipeline[1], sharpen=sharpen),
        dict(type='PackInputs'),
    ]
    loader = dict(
        runner.cfg.test_dataloader, num_workers=0, dataset=dict(dataset, pipeline=pipeline)
    )
    metric, keys = protocol
    scores = TestLoop(runner, loader, [metric]).run()
    return {key: round(float(scores[key]), 5) for key in keys}


def scored(cfg: Config, checkpoint: Path, data_root: Path) -> list[dict]:
    """One row of SET_SCORE values; for depth a second, sharpened. Kept beside the checkpoint."""
    path = checkpoint.with_name('scores.json')
    if path.is_file():
        return json.loads(path.read_text())
    runner = BankRunner.from_cfg(cfg)
    runner.load_checkpoint(str(checkpoint))
    runner.call_hook('before_run')
    if cfg.model.backbone.frozen_stages == 12:
        remember_features(runner.model.backbone)
    nyu = {split: dict(cfg.test_dataloader.dataset, split=split) for split in ('val', 'test')}
    work_dir = checkpoint.parent.parent
    edges = {
        name: dict(type='FolderDataset', data_root=rooms_folder(work_dir, name), unit='mm')
        for name in ROOM_SEEDS
    } | {'hypersim': dict(type='HypersimDataset', data_root=data_root / 'hypersim')}
    has_depth = hasattr(runner.model, 'depth_kind')
    jobs = [(name, dataset, 'LoadDepth', _NYU_DEPTH) for name, dataset in nyu.items()]
    jobs += [(name, dict(d, split='all'), 'LoadDepth', _EDGES) for name, d in edges.items()]
    if not has_depth:
        jobs = [(name, dataset, 'LoadClasses', _CLASSES) for name, dataset in nyu.items()]
    rows = [
        {'sharpen': int(sharpen)}
        | {
            f'{name}_{key}': value
            for name, *job in jobs
            for key, value in _score(runner, *job, sharpen).items()
        }
        for sharpen in ((False, True) if has_depth else (False,))
    ]
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(rows))
    return rows
