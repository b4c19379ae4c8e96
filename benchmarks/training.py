"""A fine-tuning step of `mmbanks train`, data loading included, against the peer's bare step."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from contenders import config_path, peer_model, peer_precisions
from harness import Turn, add_data_root, parse_shape, print_table, race


def peer(shape: tuple[int, ...], precision: str, turn: Turn) -> None:
    import torch

    device = 'cuda' if torch.cuda.is_available() else 'cpu'
    model = peer_model().to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    images, depth = (
        torch.randn(shape[0], 3, *shape[1:], device=device),
        torch.rand(shape, device=device),
    )
    while True:
        turn()
        with torch.autocast(device, torch.bfloat16, enabled=precision == 'bfloat16'):
            prediction = model(images).predicted_depth
        (prediction.float() - depth).abs().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def train_in_turns(
    config: Path | str, data_root: Path, options: dict[str, Any], turn: Turn
) -> None:
    from mmengine.hooks import Hook
    from mmengine.registry import HOOKS

    import mmbanks

    @HOOKS.register_module()
    class TakeTurns(Hook):
        def before_train_iter(self, *_: Any, **__: Any) -> None:
            turn()

    options = {**options, 'custom_hooks': [dict(type='TakeTurns')]}
    with tempfile.TemporaryDirectory() as folder:
        mmbanks.train(config, data_root=data_root, work_dir=folder, options=options)


def ours(shape: tuple[int, ...], decoder: str, data_root: Path, turn: Turn) -> None:
    options = {
        'train_dataloader.batch_size': shape[0],
        'train_dataloader.dataset.pipeline.2.shape': shape[1:],
    }
    train_in_turns(config_path(decoder), data_root, options, turn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'shapes', nargs='*', default=['4x238x308', '8x224x224', '2x518x518'], metavar='NxHxW'
    )
    add_data_root(parser)
    parser.add_argument('--rounds', type=int, default=9)
    args = parser.parse_args()
    rows = []
    for text in args.shapes:
        shape = parse_shape(text)
        contenders = {
            **{f'Peer, {name}': partial(peer, shape, name) for name in peer_precisions()},
            'Baseline': partial(ours, shape, 'dpt', args.data_root),
            'Banked': partial(ours, shape, 'bank', args.data_root),
        }
        timings = race(contenders, args.rounds)
        rows.append([text, *(f'{t.milliseconds:.0f} ({t.peak_mb:.0f})' for t in timings.values())])
        *_, alike, plain, banked = (t.milliseconds for t in timings.values())
        rows[-1] += [f'{alike / banked:.2f}x', f'{banked / plain - 1:+.1%}']
    print_table(['ms (peak MB)', *contenders, 'Like for like', 'Banks add'], rows)


if __name__ == '__main__':
    main()
