"""The time to train on NYU, and the δ1 that it buys: our recipe against a plain loop on the peer.

Each run has a whole schedule of its own length, and its encoder learns at a share of the rate.
Choose these by the validation score.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from harness import ROOT, add_data_root, print_table
from mmengine import Config
from mmseg.registry import DATASETS
from mmseg.utils import register_all_modules
from peer_training import train_peer
from scoring import score

import mmbanks
from mmbanks.engine.configs import read_config
from mmbanks.kinds import METRES
from mmbanks.weights.description import resize_step

RECIPE = ROOT / 'configs/depth/vits_bank_nyu_cpu.py'
DepthOf = Callable[[np.ndarray], np.ndarray]


def train_ours(cfg: Config, device: str, steps: int, rate: float, share: float) -> DepthOf:
    options = {
        'train_cfg.max_iters': steps,
        'optim_wrapper.optimizer.lr': rate,
        'optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult': share,
        'default_hooks.checkpoint.save_best': None,
        **dict.fromkeys(['val_dataloader', 'val_evaluator', 'val_cfg']),
    }
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = mmbanks.train(cfg, work_dir=folder, options=options, device=device)
        predictor = mmbanks.load(checkpoint, device=device)
    return lambda photo: predictor(photo).depth


def parse_run(text: str) -> tuple[str, int, float, float]:
    who, steps, rate, share = text.split(':')
    return who, int(steps), float(rate), float(share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('runs', nargs='+', type=parse_run, metavar='{ours,peer}:STEPS:RATE:SHARE')
    parser.add_argument('--splits', nargs='+', default=['val'], choices=['val', 'test'])
    parser.add_argument('--config', default=RECIPE, help='also gives the peer its data and size')
    parser.add_argument('--device', default='cpu')
    add_data_root(parser)
    args = parser.parse_args()
    register_all_modules()
    cfg = read_config(args.config, data_root=args.data_root)
    loader = cfg.train_dataloader
    trainers = dict(
        ours=partial(train_ours, cfg, args.device),
        peer=partial(
            train_peer,
            DATASETS.build(loader.dataset),
            loader.batch_size,
            resize_step(cfg)['size'],
            args.device,
        ),
    )
    sets = [DATASETS.build(cfg[f'{split}_dataloader'].dataset) for split in args.splits]
    rows = []
    for who, *settings in args.runs:
        start = time.perf_counter()
        depth_of = trainers[who](*settings)
        seconds = time.perf_counter() - start
        found = (score(depth_of, METRES, dataset, crop='eigen')['d1'] for dataset in sets)
        rows.append([who, *map(str, settings), f'{seconds:.0f}', *(f'{d1:.3f}' for d1 in found)])
        print(*rows[-1], flush=True)
    print_table(
        ['Who', 'Steps', 'Rate', 'Share', 'Seconds', *(f'δ1, {s}' for s in args.splits)], rows
    )


if __name__ == '__main__':
    main()
