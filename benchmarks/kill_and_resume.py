"""Kills a real training run with SIGKILL again and again, and checks each resumed step.

Every other kill waits for a checkpoint to be half written. Steps are compared, by learning rate
and samples, with those of a run that nobody kills.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import ROOT

CONFIG = f"""
_base_ = {str(ROOT / 'configs/depth/vits_bank_nyu_cpu.py')!r}
_base_.train_dataloader.dataset.pipeline[2].shape = (56, 70)
_base_.val_dataloader.dataset.pipeline[1].size = 56
val_dataloader = dict(dataset=dict(indices=2))
train_cfg = dict(max_iters=90, val_interval=4)
default_hooks = dict(checkpoint=dict(interval=2))
custom_hooks = [dict(type='Journal')]
"""


def train(folder: Path, data_root: str) -> None:
    """Runs in the process that is killed."""
    from mmengine.hooks import Hook
    from mmengine.registry import HOOKS

    from mmbanks.cli.main import main as command

    def note(*entry: object) -> None:
        with (folder / 'journal').open('a') as journal:
            journal.write(json.dumps(entry) + '\n')

    @HOOKS.register_module()
    class Journal(Hook):
        def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
            names = [sample.sample_name for sample in data_batch['data_samples']]
            note('step', runner.iter, runner.optim_wrapper.get_lr(), names)

        def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
            note('score', runner.iter, metrics['d1'])

    command(
        [
            'train',
            f'{folder.parent}/run.py',
            '--resume',
            f'--work-dir={folder}',
            f'--data-root={data_root}',
        ]
    )


def entries(folder: Path, kind: str) -> list[list]:
    lines = (folder / 'journal').read_text().splitlines() if (folder / 'journal').exists() else []
    return [entry[1:] for entry in map(json.loads, lines) if entry[0] == kind]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data-root', required=True, help='NYU')
    parser.add_argument('--kills', type=int, default=20)
    parser.add_argument('--train', type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.train:
        return train(args.train, args.data_root)
    import torch

    def start(folder: Path) -> subprocess.Popen:
        command = [sys.executable, __file__, '--data-root', args.data_root, '--train', folder]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    rng, mid_save = random.Random(0), 0
    with tempfile.TemporaryDirectory() as name:
        Path(name, 'run.py').write_text(CONFIG)
        calm, killed = Path(name, 'calm'), Path(name, 'killed')
        assert start(calm).wait() == 0
        for kill in range(args.kills):
            done, run = len(entries(killed, 'step')), start(killed)
            while len(entries(killed, 'step')) == done:
                assert run.poll() is None, 'the run ended before it could be killed'
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 1.5))
            while kill % 2 and run.poll() is None and not any(killed.glob('.partial*')):
                time.sleep(0.002)
            run.kill()
            run.wait()
            mid_save += any(killed.glob('.partial*'))
        assert start(killed).wait() == 0
        expected, steps = entries(calm, 'step'), entries(killed, 'step')
        assert all(step == expected[step[0]] for step in steps)
        assert {step[0] for step in steps} == set(range(len(expected)))
        best = torch.load(killed / 'best.pth')['meta']['scores']['d1']
        assert best == max(score for _, score in entries(killed, 'score'))
    print(f'{args.kills} kills, {mid_save} during a save: {len(steps)} steps and the best agree.')


if __name__ == '__main__':
    main()
