"""Generates rooms, trains depth and classes on them, and shows the scores and a picture."""

import argparse
import time
from pathlib import Path

import numpy as np

import mmbanks
from mmbanks import shipped
from mmbanks.inference.writers import write_picture
from mmbanks.io.photos import read_photo
from mmbanks.scenes import write_scenes

CONFIG = shipped.CONFIGS / 'demo.py'
SHAPE = 168, 224


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', nargs='?', type=Path, help='default: a new one in work_dirs/')
    folder = parser.parse_args().folder or Path('work_dirs', time.strftime('demo_%Y%m%d_%H%M%S'))
    places = dict(work_dir=folder, data_root=folder / 'scenes')
    print('Generating rooms', flush=True)
    write_scenes(folder / 'scenes' / 'train', range(240), *SHAPE)
    write_scenes(folder / 'scenes' / 'test', range(1000, 1012), *SHAPE)
    best = mmbanks.train(CONFIG, **places)
    print('Scoring unseen rooms', flush=True)
    mmbanks.test(CONFIG, best, show_dir=folder / 'pictures', **places)
    pictures = sorted((folder / 'pictures').rglob('depth_*.png'))[:4]
    write_picture(folder / 'demo.png', np.vstack([read_photo(path) for path in pictures]))
    print(f'Picture: {folder / "demo.png"}')


if __name__ == '__main__':
    main()
