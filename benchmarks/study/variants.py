"""The study's recipe is the CPU recipe of each task. This holds what each variant changes in it."""

from pathlib import Path
from typing import NamedTuple

from mmengine import Config

from mmbanks import shipped
from mmbanks.engine.configs import read_config

STEPS = 1000
SEEDS = 0, 1, 2
RECIPES = dict(depth='depth/vits_bank_nyu_cpu.py', classes='segmentation/vits_bank_nyu40_cpu.py')


class Variant(NamedTuple):
    feature_bank: bool = False
    guided_up: bool = False
    guided_down: bool = False
    photo_stage: bool = False
    output_conv: bool = False


BASELINE, FULL = 'dpt', 'photo-banks'
VARIANTS = {
    BASELINE: Variant(output_conv=True),
    'dpt-bare': Variant(),
    'feature': Variant(feature_bank=True),
    'feature-up': Variant(feature_bank=True, guided_up=True),
    'banks': Variant(feature_bank=True, guided_up=True, guided_down=True),
    'photo': Variant(photo_stage=True, output_conv=True),
    FULL: Variant(feature_bank=True, guided_up=True, photo_stage=True),
}


def variant_config(task: str, name: str, data: Path, steps: int = STEPS) -> Config:
    """With a frozen encoder, so that only the decoder learns. The last step's weights count."""
    variant = VARIANTS[name]
    options = {
        'model.backbone.frozen_stages': 12,
        'model.neck.feature_bank': variant.feature_bank,
        'model.neck.sampling_bank': variant.guided_up,
        'model.neck.photo_stage': variant.photo_stage,
        **{f'model.decode_head.{key}': value for key, value in variant._asdict().items()},
        'train_cfg.max_iters': steps,
        # Both would compete with the other runs for the machine.
        'train_dataloader.num_workers': 0,
        'test_dataloader.num_workers': 0,
        'env_cfg.cudnn_benchmark': False,
    }
    cfg = read_config(shipped.CONFIGS / RECIPES[task], options, data / 'nyu')
    cfg.val_dataloader = cfg.val_evaluator = cfg.val_cfg = None
    cfg.default_hooks.checkpoint.save_best = None
    if task == 'depth':  # half of each batch is rendered, for its exact edges
        nyu = cfg.train_dataloader.dataset
        rendered = dict(nyu, type='FolderDataset', data_root=str(data / 'rendered'))
        rendered.update(unit='relative_inverse_depth', split='all', indices=1600)
        parts = [nyu, dict(type='FixedViews', dataset=rendered, views=1)]
        cfg.train_dataloader.dataset = dict(type='MixedDataset', datasets=parts, weights=[1, 1])
        cfg.train_dataloader.sampler = dict(type='MixtureSampler')
    return cfg
