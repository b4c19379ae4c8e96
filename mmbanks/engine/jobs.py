"""Training and testing as functions. The commands call these."""

from pathlib import Path
from typing import Any

from mmengine import Config

from mmbanks.engine import configs
from mmbanks.engine.config_check import check_config
from mmbanks.engine.runner import BankRunner, step_checkpoints
from mmbanks.io.files import StrPath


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
        configs.use_amp(cfg)
    check_config(cfg, ('train_dataloader', 'val_dataloader'))
    with BankRunner.from_cfg(cfg) as runner:
        runner.train()
    best = Path(cfg.work_dir, 'best.pth')
    return best if best.is_file() else [best, *step_checkpoints(cfg.work_dir)][-1]


def test(
    config: StrPath | Config,
    checkpoint: StrPath,
    *,
    work_dir: StrPath | None = None,
    data_root: StrPath | None = None,
    device: str | None = None,
    options: dict[str, Any] | None = None,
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
        out: A folder for the predictions.
        show_dir: A folder for pictures of the predictions.
        show, wait_time: Show each picture in a window, for this many seconds.
        tta: Use test-time augmentation, for segmentation.
    """
    cfg = _read(config, options, data_root, work_dir, device, launcher)
    cfg.load_from, cfg.resume = str(checkpoint), False
    check_config(cfg, ('test_dataloader',))
    if show or show_dir:
        configs.draw_pictures(cfg, show_dir and str(show_dir), show, wait_time)
    if out:
        configs.save_outputs(cfg, str(out))
    if tta:
        configs.use_tta(cfg)
    with BankRunner.from_cfg(cfg) as runner:
        return runner.test()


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
