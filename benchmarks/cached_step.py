"""A training step on cached features, with banks and without. The optimiser's step is included."""

import argparse
from functools import partial
from pathlib import Path

from harness import ROOT, Turn, add_data_root, print_table, race
from training import train_in_turns

RECIPE = ROOT / 'configs/depth/vits_bank_nyu_cpu.py'


def steps(data_root: Path, frozen: int, banks: bool, photo_stage: bool, turn: Turn) -> None:
    options = {
        'model.backbone.frozen_stages': frozen,
        'model.neck.feature_bank': banks,
        'model.neck.sampling_bank': banks,
        'model.neck.photo_stage': photo_stage,
        'model.decode_head.feature_bank': banks,
        'model.decode_head.guided_up': banks,
        'model.decode_head.photo_stage': photo_stage,
        # One batch, which the warm-up steps put into the cache.
        'train_dataloader.dataset.indices': 4,
        'feature_cache.views': 1,
    }
    train_in_turns(RECIPE, data_root, options, turn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rounds', type=int, default=21)
    add_data_root(parser)
    args = parser.parse_args()
    rows = []
    for frozen, photo_stage in ((8, True), (12, True), (12, False)):
        contenders = {
            str(banks): partial(steps, args.data_root, frozen, banks, photo_stage)
            for banks in (False, True)
        }
        plain, banked = (t.milliseconds for t in race(contenders, args.rounds).values())
        figures = f'{plain:.0f}', f'{banked:.0f}', f'{banked / plain:.2f}x'
        rows.append([str(frozen), 'Yes' if photo_stage else 'No', *figures])
    print_table(['Frozen blocks', 'Photo stage', 'ms without banks', 'With', 'Ratio'], rows)


if __name__ == '__main__':
    main()
