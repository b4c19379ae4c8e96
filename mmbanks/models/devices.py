"""Which device to run on."""

import torch

from mmbanks.errors import reading


def choose_device(name: str | None) -> torch.device:
    with reading(f'device {name}', 'from it'):
        return torch.empty(
            0, device=name or ('cuda' if torch.cuda.is_available() else 'cpu')
        ).device
