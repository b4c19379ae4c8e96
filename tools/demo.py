"""Generates rooms, trains on them through tools/train.py and tools/test.py, and shows the gain."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from prettytable import PrettyTable

from mmbanks.inference.writers import write_picture
from mmbanks.io.photos import read_photo
from mmbanks.scenes import write_scenes

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / 'configs' / 'demo.py'
SCORES = 'd1', 'abs_rel', 'rmse', 'mIoU'


def run_tool(name: str, folder: Path, *args: object) -> None:
    """Show the progress lines; the rest stays in the log."""
    command = [sys.executable, ROOT / 'tools' / f'{name}.py', CONFIG, *map(str, args)]
    command += ['--data-root', folder / 'scenes']
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tool:
        for line in tool.stdout or ():
            if 'Iter(train)' in line:
                print(' ', line.partition(' - INFO - ')[2].partition('  data_time')[0], flush=True)
    if tool.returncode:
        sys.exit(f'tools/{name}.py failed; its log is in {folder}.')


def train_and_test(folder: Path, stage: str, *options: str) -> dict:
    work = folder / stage
    run_tool('train', folder, '--work-dir', work, *options)
    test = work / 'test'
    run_tool('test', folder, work / 'best.pth', '--work-dir', test, '--show-dir', work / 'pictures')
    return json.loads(next(test.glob('*/*.json')).read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', nargs='?', type=Path, help='default: a new one in work_dirs/')
    folder = parser.parse_args().folder or Path('work_dirs', time.strftime('demo_%Y%m%d_%H%M%S'))
    print('Generating rooms', flush=True)
    write_scenes(folder / 'scenes' / 'train', range(160), 168, 224)
    write_scenes(folder / 'scenes' / 'test', range(1000, 1012), 168, 224)
    print('Scoring the untrained decoder', flush=True)
    no_learning = 'train_cfg.max_iters=1', 'optim_wrapper.optimizer.lr=0', 'param_scheduler=None'
    before = train_and_test(folder, 'before', '--cfg-options', *no_learning)
    print('Training', flush=True)
    after = train_and_test(folder, 'after')

    table = PrettyTable(['', *SCORES])
    for stage, scores in dict(before=before, after=after).items():
        table.add_row([stage, *(f'{scores[key]:.3f}' for key in SCORES)])
    print(f'{table}\nUnseen rooms; depth: {after["protocol"]}.')
    pictures = sorted((folder / 'after' / 'pictures').rglob('depth_*.png'))[:4]
    write_picture(folder / 'demo.png', np.vstack([read_photo(path) for path in pictures]))
    print(f'Picture: {folder / "demo.png"}')


if __name__ == '__main__':
    main()
