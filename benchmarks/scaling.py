"""Time and peak memory as the work grows. Each case is a process whose data is capped at 4 GB."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from harness import ROOT, print_table

from mmbanks.scenes import render_scene
from mmbanks.weights import zoo

CAP = 4 * 10**9
# A small network input keeps training short; what might grow is the full-size data around it.
SIZE = 56

MILLION = """
import sys, torch, mmbanks.plugin
from mmbanks.datasets.folder import FolderDataset
data = FolderDataset(sys.argv[1], pairs='million.csv', unit='mm', pipeline=[lambda item: 0])
workers = dict(num_workers=2, multiprocessing_context='fork')  # as the host starts them
loader = iter(torch.utils.data.DataLoader(data, 20_000, shuffle=True, **workers))
next(loader)
for worker in loader._workers:
    lines = open(f'/proc/{worker.pid}/smaps_rollup').read().splitlines()
    print('own memory of a worker:', *(line for line in lines if 'Private_Dirty' in line))
"""
HEAD = """
import sys, torch, mmbanks.plugin
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import register_all_modules
register_all_modules()
maps, pyramid = [torch.randn(2, 384, 32, 32) for _ in range(4)], [48, 96, 192, 384]
if sys.argv[1] == 'ours':
    neck = dict(type='BankNeck', in_channels=[384] * 4, pyramid_channels=pyramid)
    maps = MODELS.build(neck)(maps)
    head = dict(type='BankRefineHead', in_channels=pyramid)
else:
    maps = [[x, x.mean((2, 3))] for x in maps]
    head = dict(type='DPTHead', embed_dims=384, in_channels=[384] * 4, in_index=(0, 1, 2, 3),
                post_process_channels=pyramid,
                input_transform='multiple_select', norm_cfg=dict(type='BN'))
head = MODELS.build(dict(head, channels=64, num_classes=150))
labels = [SegDataSample(gt_sem_seg=PixelData(data=torch.randint(150, (1, 512, 512))))] * 2
head.loss(maps, labels, None)['loss_ce'].backward()
"""


def measure(*args: object) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, args)],
        stdout=None if '-c' in args else subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    return [f'{time.perf_counter() - start:.1f}', f'{usage.ru_maxrss / 1e3:.0f}', str(status >> 8)]


def write_frames(root: Path, count: int) -> None:
    """In NYU's layout. Each frame differs, or it would count as a copy and be cached only once."""
    photo, depth, classes = render_scene(0, 480, 640)
    maps = dict(images=photo, annotations=np.uint16(depth * 1000), labels40=classes)
    for (split, shift), (part, values) in product((('train', 0), ('test', 1)), maps.items()):
        (folder := root / part / split).mkdir(parents=True)
        for index in range(shift, 2 * count, 2):
            name = f'nyu_{index:05}.{"jpg" if part == "images" else "png"}'
            cv2.imwrite(str(folder / name), np.roll(values, index, axis=1))


def commands(folder: Path, count: int) -> dict[str, list]:
    write_frames(nyu := folder / 'nyu', count)
    photos, depths = nyu / 'images/train', nyu / 'annotations/train'
    recipe = ROOT / 'configs/depth/vits_bank_nyu_cpu.py', '--data-root', nyu
    classes = ROOT / 'configs/zoo/seg-vits-nyu40.py', 'seg-vits-nyu40'
    test = 'test', *classes, '--data-root', nyu, '--work-dir', folder / 'tested'
    one_pass = (
        '--cfg-options',
        'feature_cache.views=1',
        f'train_cfg.max_iters={count // 4}',
        f'train_dataloader.dataset.pipeline.2.shape={SIZE},{SIZE}',
        f'val_dataloader.dataset.pipeline.1.size={SIZE}',
    )
    cases = {
        'init': ['init', folder / 'a.py', '--images', photos, '--depths', depths, '--unit', 'mm'],
        'check': ['check', *recipe, '-o', folder / 'checked'],
        'train, filling the cache': ['train', *recipe, '--work-dir', folder / 'run', *one_pass],
        'report': ['report', folder / 'run', '-o', folder / 'report'],
        'test': test,
        'test --show-dir': [*test, '--show-dir', folder / 'shown'],
        'predict': ['predict', photos, '-o', folder / 'predicted', '--size', 252],
        'label': [
            'label',
            photos,
            '-o',
            folder / 'labels',
            '--teacher',
            zoo.DEFAULT,
            '--size',
            252,
        ],
    }
    return {f'{title}, {count} images': command for title, command in cases.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--images', type=int, default=20, help='and ten times as many')
    count = parser.parse_args().images
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = commands(folder / 'few', count) | commands(folder / 'many', 10 * count)
        for title, shape in {
            '80 megapixels': (8000, 10_000),
            '1 x 60,000': (1, 60_000),
            'too large': (9000, 9000),
        }.items():
            cv2.imwrite(path := str(folder / f'{shape[0]}.png'), np.zeros(shape, np.uint8))
            cases[f'predict, {title}'] = ['predict', path, '-o', folder / 'p', '--size', 252]
        rows = [[title, *measure('-m', 'mmbanks', *command)] for title, command in cases.items()]
        with (folder / 'million.csv').open('w') as listing:
            listing.writelines(
                f'images/{i // 100}/{i}.jpg,depths/{i // 100}/{i}.png\n' for i in range(10**6)
            )
        rows.append(['first batch of a million-line list', *measure('-c', MILLION, folder)])
        rows += [
            [f'150 classes at 512, {head}', *measure('-c', HEAD, head)]
            for head in ('ours', 'DPTHead')
        ]
    print_table(['Case', 'Seconds', 'Peak MB', 'Exit status'], rows)


if __name__ == '__main__':
    main()
