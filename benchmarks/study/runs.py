"""Times, trains and scores the variants. Each result is kept in the work folder as it comes."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from variants import FULL, STEPS, VARIANTS, variant_config

from mmbanks.allocator import keep_freed_memory
from mmbanks.engine import jobs
from mmbanks.engine.feature_cache import use_feature_cache
from mmbanks.engine.step_time import step_seconds
from mmbanks.io.files import write_json

_ROUNDS = 4


def _kept(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.is_file():
        write_json(path, compute())
    return json.loads(path.read_text())


def steps_in_equal_time(task: str, data: Path, work_dir: Path) -> dict[str, int]:
    """How many cached steps each variant takes while the full decoder takes `STEPS`.

    Always on the CPU: on a GPU, steps this small measure only how many kernels they launch.
    """

    def seconds() -> dict[str, float]:
        keep_freed_memory()  # as training does
        best = dict.fromkeys(VARIANTS, math.inf)
        for name in [*VARIANTS] * _ROUNDS:  # in turns, since a machine's speed drifts
            cfg = variant_config(task, name, data)
            best[name] = min(best[name], step_seconds(cfg, cached=True, steps=8, device='cpu'))
        return best

    times = _kept(work_dir / f'{task}-seconds.json', seconds)
    return {name: int(round(STEPS * times[FULL] / own, -1)) for name, own in times.items()}


def run_folder(work_dir: Path, task: str, name: str, steps: int, seed: int) -> Path:
    return work_dir / f'{task}-{name}-{steps}-{seed}'


def scores(task: str, name: str, steps: int, seed: int, data: Path, work_dir: Path) -> dict:
    folder = run_folder(work_dir, task, name, steps, seed)

    def train_and_test() -> dict[str, float]:
        cfg = variant_config(task, name, data, steps)
        cfg.feature_cache.folder = str(work_dir / 'cache')
        if torch.cuda.is_available():  # it runs the encoder faster than it reads the cache
            cfg.train_dataloader = use_feature_cache(cfg.train_dataloader, **cfg.feature_cache)[0]
            cfg.feature_cache = None
        options = {'randomness.seed': seed}
        checkpoint = jobs.train(cfg, work_dir=folder, resume=True, options=options)
        nyu = jobs.test(cfg, checkpoint, work_dir=folder / 'nyu')
        if task == 'classes':
            return dict(mIoU=float(nyu['mIoU']))
        cfg.test_dataloader.dataset.update(
            type='FolderDataset', data_root=str(data / 'edges'), unit='mm', split='all'
        )
        cfg.test_evaluator.update(crop=None, align='median')
        exact = jobs.test(cfg, checkpoint, work_dir=folder / 'edges')
        found = {key: nyu[key] for key in ('d1', 'abs_rel', 'edge_f1')}
        return found | dict(exact_edge_f1=exact['edge_f1'])

    return _kept(folder / 'scores.json', train_and_test)
