"""Training and testing as functions. The commands call these."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine import Config

from mmbanks.engine import configs
from mmbanks.engine.config_check import check_config
from mmbanks.engine.console_hook import tell
from mmbanks.engine.overrides import naming_typos
from mmbanks.engine.runner import BankRunner
from mmbanks.engine.work_folder import BEST, best_checkpoint
from mmbanks.errors import InputError
from mmbanks.io.files import StrPath
from mmbanks.networks.loading import read_model
from mmbanks.weights.description import resize_steps


def train(
    config: StrPath | Config,
    *,
    work_dir: StrPath | None = None,
    data_root: StrPath | None = None,
    resume: bool = False,
    amp: bool = False,
    device: str | None = None,
    options: dict[str, Any] | None = None,
    launcher: str = 'none',
) -> Path:
    """Train a model, and return its best checkpoint or, without validation, its last.

    Args:
        config: A config file, or a config that has been read.
        work_dir: For logs and checkpoints; by default work_dirs/CONFIG.
        data_root: The data, in place of the config's `data_root`.
        resume: Continue from the work folder's latest checkpoint.
        amp: Run the whole model in mixed precision.
        device: By default a CUDA GPU if there is one, else the CPU.
        options: Settings to override, as in {'train_cfg.max_iters': 500}.
        launcher: 'pytorch', 'slurm' or 'mpi' if one of these started this process.
    """
    cfg = _read(config, options, data_root, work_dir, device, launcher)
    cfg.resume = resume or cfg.get('resume', False)
    if amp:
        cfg.amp = True
    check_config(cfg, ('train_dataloader', 'val_dataloader'))
    _require(cfg, 'train_dataloader')
    with _runner(cfg) as runner:
        runner.train()
        # Only the first of several machines has the file.
        best = best_checkpoint(cfg.work_dir) or Path(cfg.work_dir, BEST)
        if best.is_file():
            tell(runner, f'The model is {best}, and its curves are {best.with_name("curves.png")}')
    return best


def test(
    config: StrPath | Config,
    checkpoint: StrPath,
    *,
    work_dir: StrPath | None = None,
    data_root: StrPath | None = None,
    device: str | None = None,
    options: dict[str, Any] | None = None,
    size: int | None = None,
    out: StrPath | None = None,
    show_dir: StrPath | None = None,
    show: bool = False,
    wait_time: float = 2,
    tta: bool = False,
    launcher: str = 'none',
) -> dict[str, Any]:
    """Score a checkpoint on the config's test set. Other arguments are as for `train`.

    Args:
        checkpoint: A checkpoint, a zoo name or Depth Anything V2.
        size: The short side of the network's input; by default the checkpoint's own.
        out: A folder for the predictions.
        show_dir: A folder for pictures of the predictions.
        show, wait_time: Show each picture in a window, for this many seconds.
        tta: Use test-time augmentation, for segmentation.
    """
    cfg = _read(config, options, data_root, work_dir, device, launcher)
    cfg.load_from, cfg.resume = str(checkpoint), False
    check_config(cfg, ('test_dataloader',))
    _require(cfg, 'test_dataloader')
    if tta and size:
        raise InputError('--tta takes its sizes from tta_pipeline. Leave --size out.')
    if any(key.startswith('test_dataloader') and key.endswith('.size') for key in options or ()):
        size = size or next((step['size'] for step in resize_steps(cfg.test_dataloader)), None)
    if show or show_dir:
        configs.draw_pictures(cfg, show_dir, show, wait_time)
    if out:
        configs.save_outputs(cfg, str(out))
    if tta:
        note = configs.use_tta(cfg)
    else:
        note = configs.use_size(cfg, read_model(checkpoint)['description'], size)
    with _runner(cfg) as runner:
        return runner.test(dict(checkpoint=str(checkpoint), input=note))


def _require(cfg: Config, loader: str) -> None:
    if not (cfg.get('model') and cfg.get(loader)):
        raise InputError(f'{cfg.filename or "The config"} needs a model and a {loader}.')


@contextmanager
def _runner(cfg: Config) -> Iterator[BankRunner]:
    """A runner that leaves the process as it found it, ready for another job."""
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    with warnings.catch_warnings(), naming_typos(cfg):
        # The host warns of its own defaults, which no user can act on.
        warnings.filterwarnings('ignore', module=r'mm(cv|engine|seg|pretrain)\.')
        runner = BankRunner.from_cfg(cfg)
        try:
            yield runner
        finally:
            runner.close_log()
            if torch.are_deterministic_algorithms_enabled() != was_deterministic:
                torch.use_deterministic_algorithms(was_deterministic)


def _read(
    config: StrPath | Config,
    options: dict[str, Any] | None,
    data_root: StrPath | None,
    work_dir: StrPath | None,
    device: str | None,
    launcher: str,
) -> Config:
    cfg = configs.read_config(config, options, data_root)
    cfg.launcher, cfg.work_dir = launcher, str(work_dir or cfg.work_dir)
    if device:
        cfg.device = str(device)
    return cfg
