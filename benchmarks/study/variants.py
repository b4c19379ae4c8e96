"""The one recipe of the study, and what each variant changes in it."""

from pathlib import Path
from typing import Any, NamedTuple

import context_neck  # noqa: F401
from mmengine import Config

from mmbanks.engine.configs import read_config

CONFIGS = Path(__file__).resolve().parents[2] / 'configs'
SIZE = 168  # the short side of a 4:3 input
STEPS = 800
SEEDS = 0, 1, 2

TASKS = {
    'depth': ('depth/vits_bank_nyu.py', ['LoadDepth']),
    'classes': ('segmentation/vits_bank_nyu40.py', ['LoadClasses']),
    'joint': ('segmentation/vits_bank_nyu40_joint.py', ['LoadClasses', 'LoadDepth']),
}


class Variant(NamedTuple):
    task: str
    options: dict[str, Any]
    seeds: tuple[int, ...] = SEEDS
    size: int = SIZE


_NO_DOWN = {'model.decode_head.guided_down': False}
_NO_SAMPLING = _NO_DOWN | {'model.neck.sampling_bank': False, 'model.decode_head.guided_up': False}
_NO_BANKS = _NO_SAMPLING | {
    'model.neck.feature_bank': False,
    'model.decode_head.feature_bank': False,
}
_LIGHT = {'model.decode_head.light': True}
_TUNED = {
    'model.backbone.frozen_stages': 6,
    'optim_wrapper.paramwise_cfg': dict(custom_keys=dict(backbone=dict(lr_mult=0.03))),
}
_PAPER = {'optim_wrapper.optimizer.lr': 5e-5}

VARIANTS = {
    'baseline': Variant('depth', _NO_BANKS),
    'feature': Variant('depth', _NO_SAMPLING),
    'feature-up': Variant('depth', _NO_DOWN),
    'banks': Variant('depth', {}),
    'classes-baseline': Variant('classes', _NO_BANKS),
    'classes-banks': Variant('classes', {}),
    'tuned-baseline': Variant('depth', _NO_BANKS | _TUNED, SEEDS[:1]),
    'tuned-banks': Variant('depth', _TUNED, SEEDS[:1]),
    'paper-baseline': Variant('depth', _NO_BANKS | _PAPER, SEEDS[:1]),
    'paper-banks': Variant('depth', _PAPER | {'model.decode_head.gate': 'literal'}, SEEDS[:1]),
    'light-baseline': Variant('depth', _NO_BANKS | _LIGHT),
    'light-banks': Variant('depth', _LIGHT),
    'context': Variant('depth', _LIGHT | {'model.neck.type': 'ContextNeck'}, SEEDS[:1]),
    'joint': Variant('joint', _LIGHT | {'model.depth_head.light': True}, SEEDS[:1]),
}
# Metres are right only near the size trained at, so each point of a curve is a run of its own.
CURVES = 'baseline', 'light-baseline', 'light-banks'
VARIANTS |= {
    f'{name}@{size}': VARIANTS[name]._replace(seeds=SEEDS[:1], size=size)
    for size in (126, 252)
    for name in CURVES
}


def training_config(name: str, seed: int, data_root: Path, work_dir: Path) -> Config:
    """Whole frames, mirrored at random, under a frozen encoder. The last step's weights count."""
    task, options, _, size = VARIANTS[name]
    shape = size, size * 4 // 3
    path, labels = TASKS[task]
    loading = [dict(type=step) for step in ('LoadPhoto', *labels)]
    recipe = {
        'work_dir': str(work_dir / f'{name}-{seed}'),
        'resume': True,
        'randomness.seed': seed,
        'model.backbone': dict(frozen_stages=12, out_indices=(8, 9, 10, 11)),
        'model.decode_head.dropout_ratio': 0.0,
        'train_dataloader.num_workers': 0,
        'train_dataloader.dataset.pipeline': [
            dict(
                type='Remembered',
                transforms=[*loading, dict(type='RandomView', shape=shape, flip=0)],
            ),
            dict(type='RandomView', shape=shape),
            dict(type='PackInputs'),
        ],
        'optim_wrapper': dict(
            optimizer=dict(lr=1e-3, weight_decay=0.05),
            clip_grad=dict(max_norm=1.0),
        ),
        'param_scheduler': [
            dict(type='LinearLR', start_factor=0.02, end=STEPS // 12, by_epoch=False),
            dict(type='PolyLR', power=0.9, by_epoch=False),
        ],
        'train_cfg.max_iters': STEPS,
        'default_hooks.checkpoint': dict(interval=STEPS, save_best=None),
        **dict.fromkeys(('val_dataloader', 'val_evaluator', 'val_cfg')),
    }
    if task == 'depth':
        recipe['model.decode_head.loss_decode.log'] = True
    cfg = read_config(str(CONFIGS / path), recipe, str(data_root / 'nyu'))
    cfg.merge_from_dict(options)
    cfg.test_dataloader.dataset.pipeline[1].size = size
    return cfg
