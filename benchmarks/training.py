"""A fine-tuning step of `mmbanks train`, data loading included, against the peer's bare step."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from contenders import config_path, peer_model
from harness import Turn, parse_shape, print_table, race


def peer(shape: tuple[int, ...], bfloat16: bool, turn: Turn) -> None:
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
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            prediction = model(images).predicted_depth
        (prediction.float() - depth).abs().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def ours(shape: tuple[int, ...], decoder: str, data_root: str, turn: Turn) -> None:
    import torch
    from mmengine.hooks import Hook
    from mmengine.registry import HOOKS

    from mmbanks.cli.main import main as command

    @HOOKS.register_module()
    class TakeTurns(Hook):
        def before_train_iter(self, *_: Any, **__: Any) -> None:
            turn()

    # On a CPU, workers would load during the others' turns, and so hide their cost.
    workers = 8 if torch.cuda.is_available() else 0
    settings = dict(batch_size=shape[0], num_workers=workers)
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, 'timed.py')
        config.write_text(
            f'_base_ = {config_path(decoder)!r}\n'
            f'_base_.train_dataloader.dataset.pipeline[2].shape = {shape[1:]}\n'
            f'train_dataloader = {settings}\n'
            "custom_hooks = [dict(type='TakeTurns')]\n"
        )
        command(['train', str(config), '--data-root', data_root, '--work-dir', f'{folder}/run'])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'shapes', nargs='*', default=['4x238x308', '8x224x224', '2x518x518'], metavar='NxHxW'
    )
    parser.add_argument('--data-root', required=True, help='NYU')
    parser.add_argument('--rounds', type=int, default=9)
    args = parser.parse_args()
    rows = []
    for text in args.shapes:
        shape = parse_shape(text)
        contenders = {
            'Peer': partial(peer, shape, False),
            'Peer, bf16': partial(peer, shape, True),
            'Baseline': partial(ours, shape, 'dpt', args.data_root),
            'Banked': partial(ours, shape, 'bank', args.data_root),
        }
        timings = race(contenders, args.rounds)
        rows.append([text, *(f'{t.milliseconds:.0f} ({t.peak_mb:.0f})' for t in timings.values())])
        full, half, plain, banked = (t.milliseconds for t in timings.values())
        rows[-1] += [f'{full / banked:.2f}x', f'{half / banked:.2f}x', f'{banked / plain - 1:+.1%}']
    print_table(['ms (peak MB)', *contenders, 'vs peer', 'vs bf16', 'Banks add'], rows)


if __name__ == '__main__':
    main()
