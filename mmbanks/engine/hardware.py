"""Fits a run to its device: process groups, loaders, mixed precision and determinism."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.dist import barrier, get_local_size, is_distributed

from mmbanks.errors import InputError
from mmbanks.networks.precision import has_fast_bfloat16

_AMP_WRAPPERS = ('AmpOptimWrapper', 'CpuAmpOptimWrapper')
_MOST_WORKERS = 8
_NOT_DETERMINISTIC = re.compile(r'(\S+) does not have a deterministic implementation')


def process_device(asked: str | None, launcher: str) -> str:
    """For one of several processes: 'cuda', which is its own GPU, or 'cpu' with its group open."""
    if asked not in (None, 'cpu', 'cuda'):
        raise InputError(
            f'With a launcher, --device is cpu or cuda, not {asked}. Choose GPUs with '
            'CUDA_VISIBLE_DEVICES.'
        )
    device = asked or ('cuda' if torch.cuda.is_available() else 'cpu')
    if device == 'cpu' and launcher == 'pytorch' and not is_distributed():
        torch.distributed.init_process_group('gloo')  # the host would ask for a GPU
    return device


def leave_process_group() -> None:
    """Call last. A process that exits with the group open can abort, and so stop the others."""
    if is_distributed():
        barrier()
        torch.distributed.destroy_process_group()


def fit_loader(loader: dict[str, Any], device: torch.device) -> dict[str, Any]:
    """The config of a loader, with workers and pinned memory that suit `device` unless it says."""
    if device.type == 'cuda':
        workers = min(_MOST_WORKERS, max(1, (os.process_cpu_count() or 1) // get_local_size()))
        return {'num_workers': workers, 'pin_memory': True, **loader}
    # On a CPU, workers would only take the cores from the network.
    needs_workers = loader.get('persistent_workers') or loader.get('prefetch_factor')
    return {'num_workers': 2 if needs_workers else 0, **loader}


def fit_optim_wrapper(wrapper: dict[str, Any], amp: bool, device: torch.device) -> dict[str, Any]:
    """The config of an optimiser wrapper, with the mixed precision and step that suit `device`."""
    wrapper, kind = dict(wrapper), wrapper.get('type', 'OptimWrapper')
    optimizer: Any = wrapper.get('optimizer')
    is_adam = isinstance(optimizer, dict) and optimizer.get('type') in ('Adam', 'AdamW')
    if is_adam and device.type in ('cpu', 'cuda') and 'foreach' not in optimizer:
        wrapper['optimizer'] = {'fused': True, **optimizer}
    if not amp and kind not in _AMP_WRAPPERS:
        return wrapper
    if kind not in ('OptimWrapper', *_AMP_WRAPPERS):
        raise InputError(f'--amp needs a plain OptimWrapper, not {kind}.')
    if device.type == 'cpu':
        kept = {key: value for key, value in wrapper.items() if key not in ('dtype', 'loss_scale')}
        return kept | dict(type='CpuAmpOptimWrapper')
    if device.type == 'mps':
        raise InputError('--amp runs on a CUDA GPU or a CPU, not on mps. Leave it out.')
    dtype = wrapper.get('dtype') or ('bfloat16' if has_fast_bfloat16(device) else 'float16')
    if dtype == 'bfloat16':  # it has float32's range, so there is nothing to scale
        wrapper['loss_scale'] = dict(enabled=False)
    return wrapper | dict(type='AmpOptimWrapper', dtype=dtype)


@contextmanager
def naming_nondeterminism() -> Iterator[None]:
    """Torch knows best which kernels are not deterministic, and the first step runs them all."""
    try:
        yield
    except RuntimeError as error:
        if not (found := _NOT_DETERMINISTIC.search(str(error))):
            raise
        raise InputError(
            f'randomness.deterministic=True cannot hold on this device: {found[1]} is not '
            'deterministic there. Set it to False, or use --device cpu.'
        ) from error
