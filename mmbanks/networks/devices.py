"""Which device to run on."""

import sys

import torch
import torch.nn.functional as F

from mmbanks.errors import InputError, first_line


def choose_device(name: str | None, training: bool = False) -> torch.device:
    """The named device, or else a CUDA GPU that works, or else the CPU.

    Apple's MPS is used only by name, since many releases of torch lack what sampling needs there.
    """
    try:
        return _probe(name or ('cuda' if torch.cuda.is_available() else 'cpu'), training)
    except Exception as error:  # torch raises errors of several types for a missing device
        if name:
            raise InputError(
                f'The device {name} cannot be used ({first_line(error)}). Use --device cpu, or '
                'install a build of torch that supports it.'
            ) from error
        print(
            f'warning: running on the CPU, since the GPU cannot be used ({first_line(error)}). '
            'Install a build of torch that supports it.',
            file=sys.stderr,
        )
        return torch.device('cpu')


def _probe(name: str, training: bool) -> torch.device:
    """Runs the rarest kernel that we need. Allocating succeeds even on a GPU without kernels."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.ones(1, 1, 2, 2, device=name, requires_grad=training)
        total = F.grid_sample(x, x, padding_mode='border', align_corners=False).sum()
        if training and x.device.type != 'cuda':  # which has it, but not if deterministic
            total.backward()
        total.item()
    return x.device
