"""Restores an optimiser. Its moments come from the checkpoint, and its settings from the config."""

import warnings
from itertools import accumulate
from typing import Any

from mmengine import Config
from mmengine.runner import Runner

from mmbanks.errors import MisfitError
from mmbanks.io.files import StrPath
from mmbanks.weights.description import as_stored


def recipe(runner: Runner) -> dict[str, Any]:
    """All that decides the optimiser's settings at each step."""
    cfg: Config = runner.cfg
    settings = {key: cfg.get(key) for key in ('optim_wrapper', 'param_scheduler', 'auto_scale_lr')}
    kind = type(getattr(runner.optim_wrapper, 'optimizer', None)).__name__
    return as_stored(dict(settings, optimizer=kind, length=runner.max_iters))


def restore_optimizer(runner: Runner, checkpoint: dict[str, Any], source: StrPath) -> None:
    saved, fresh = checkpoint['optimizer'], runner.optim_wrapper.state_dict()
    schedulers = runner.param_schedulers or []
    now = recipe(runner)
    before = checkpoint['meta'].get('recipe') or dict(optimizer=now['optimizer'])
    stored, built = _group_ends(saved), _group_ends(fresh)
    # Release 0.1.0 stored a group for each parameter, where neighbours are now joined.
    fits = stored[-1:] == built[-1:] and set(built) <= set(stored)
    if before['optimizer'] != now['optimizer'] or not fits:
        raise MisfitError(
            f'{source} was trained with another optimiser or with other layers frozen, so this '
            'config can use it only as load_from.'
        )
    if before == now and stored == built:
        scaler = saved.pop('loss_scaler', None)
        runner.optim_wrapper.load_state_dict(saved | _scaler(scaler, fresh))
        for scheduler, state in zip(schedulers, checkpoint['param_schedulers'], strict=True):
            scheduler.load_state_dict(state)
        return
    # The rate, length or schedule has changed, so the new schedule is followed up to this step.
    moments = dict(state=saved['state']) | _scaler(saved.get('loss_scaler'), fresh)
    runner.optim_wrapper.load_state_dict(fresh | moments)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # of steps that no optimiser step precedes
        for step in range(runner.iter):
            for scheduler in schedulers:
                if not scheduler.by_epoch or step < runner.epoch:
                    scheduler.step()


def _group_ends(state: dict[str, Any]) -> list[int]:
    return list(accumulate(len(group['params']) for group in state.get('param_groups', ())))


def _scaler(saved: dict | None, fresh: dict[str, Any]) -> dict[str, Any]:
    """Float16's loss scale, where both the run and its continuation have one."""
    return dict(loss_scaler=saved) if saved and fresh.get('loss_scaler') else {}
