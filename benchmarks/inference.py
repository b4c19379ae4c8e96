"""Inference of the default model and the paper's networks against transformers' Depth Anything."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from contenders import peer_model, peer_precisions, save_untrained
from harness import Turn, parse_shape, print_table, race

from mmbanks.weights import zoo


def peer(shape: tuple[int, ...], dtype_name: str, turn: Turn) -> None:
    import torch

    place = dict(
        device='cuda' if torch.cuda.is_available() else 'cpu', dtype=getattr(torch, dtype_name)
    )
    model = peer_model().eval().to(**place)
    images = torch.randn(shape[0], 3, *shape[1:])
    with torch.inference_mode():
        while True:
            turn()
            model(images.to(**place)).predicted_depth.cpu()


def ours(shape: tuple[int, ...], path: Path | str, as_command: bool, turn: Turn) -> None:
    import mmbanks
    from mmbanks.allocator import keep_freed_memory

    runtime = mmbanks.load(path).runtime
    if as_command:
        keep_freed_memory()
    photos = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    while True:
        turn()
        runtime(photos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shapes = ['1x252x336', '1x518x518', '8x224x224', '2x392x700', '1x1036x1036']
    parser.add_argument('shapes', nargs='*', default=shapes, metavar='NxHxW')
    parser.add_argument('--rounds', type=int, default=9)
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        dpt, bank = (save_untrained(name, Path(folder, f'{name}.pth')) for name in ('dpt', 'bank'))
        for text in args.shapes:
            shape = parse_shape(text)
            contenders = {
                **{f'Peer, {name}': partial(peer, shape, name) for name in peer_precisions()},
                'Default model': partial(ours, shape, zoo.DEFAULT, True),
                'From Python': partial(ours, shape, zoo.DEFAULT, False),
                "Paper's baseline": partial(ours, shape, dpt, True),
                "Paper's banks": partial(ours, shape, bank, True),
            }
            timings = race(contenders, args.rounds)
            cells = (f'{t.milliseconds:.1f} ({t.peak_mb:.0f})' for t in timings.values())
            *_, alike, default, _, plain, banked = (t.milliseconds for t in timings.values())
            rows.append([text, *cells, f'{alike / default:.2f}x', f'{banked / plain - 1:+.1%}'])
    print_table(['ms (peak MB)', *contenders, 'Like for like', 'Banks add'], rows)


if __name__ == '__main__':
    main()
