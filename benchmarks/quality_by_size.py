"""What each size of the input costs and buys, for depth checkpoints, on NYU's test frames."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from harness import add_data_root, print_table, race
from inference import ours
from scoring import score

import mmbanks
from mmbanks.datasets.nyu import NYUv2Dataset
from mmbanks.inference.predictor import Predictor
from mmbanks.io.resizing import enlarge, network_shape
from mmbanks.kinds import METRES


def one_pass(predictor: Predictor, photo: np.ndarray) -> np.ndarray:
    return enlarge(predictor.runtime(predictor.prepare(photo)[None])['depth'][0], photo.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('checkpoints', nargs='+', type=Path)
    sizes = [140, 168, 196, 224, 252, 336, 420, 518]
    parser.add_argument('--sizes', nargs='+', type=int, default=sizes)
    parser.add_argument('--every', type=int, default=3, help='score every Nth frame')
    parser.add_argument('--rounds', type=int, default=9)
    add_data_root(parser)
    args = parser.parse_args()
    frames = NYUv2Dataset(args.data_root, split='test')
    frames = frames.get_subset(list(range(0, len(frames), args.every)))
    rows = []
    for size in args.sizes:
        shape = 1, *network_shape((480, 640), size, 14)
        timings = race({p: partial(ours, shape, p, True) for p in args.checkpoints}, args.rounds)
        for path, timing in timings.items():
            # One pass, as timed. Metres hold only at a model's own size, so the scale is aligned.
            depth_of = partial(one_pass, mmbanks.load(path, size=size))
            found = score(depth_of, METRES, frames, align='median', crop='eigen')
            figures = (f'{found[key]:.3f}' for key in ('abs_rel', 'edge_f1'))
            rows.append([path.parent.name, str(size), f'{timing.milliseconds:.0f}', *figures])
    print_table(['Run', 'Size', 'ms', 'AbsRel', 'Edge F1'], sorted(rows))


if __name__ == '__main__':
    main()
