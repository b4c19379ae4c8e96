"""Keeps a schedule in proportion to the length of its run."""

import math
from collections.abc import Collection
from typing import Any

from mmengine import Config

_LOG_LINES = 20  # the fewest that make a curve
_SHORTEST_SPAN = 2  # the host's ramps need a first and a last step


def follow_length(cfg: Config, written: int, stated: Collection[str]) -> None:
    """Stretch what was chosen for a run of `written` steps to the length that `cfg` has now.

    Args:
        stated: The dotted keys that the user has set, which stay as they are.
    """
    length = cfg.train_cfg.max_iters
    ratio = length / written

    def is_free(key: str) -> bool:
        return not any(f'{key}.'.startswith(f'{other}.') for other in stated)

    def moved(step: int) -> int:
        return step and max(_SHORTEST_SPAN, round(step * ratio))

    def interval(steps: int) -> int:
        # A short trial should not spend its time on twenty validations.
        return max(round(steps * ratio), min(steps, 50, math.ceil(length / 4)))

    for path, scheduler in _by_step(cfg).items():
        for key in ('begin', 'end', 'T_max', 'step_size', 'total_steps', 'milestones', 'periods'):
            if scheduler.get(key) and is_free(f'{path}.{key}'):
                value = scheduler[key]
                is_list = isinstance(value, list | tuple)
                scheduler[key] = list(map(moved, value)) if is_list else moved(value)
        if begin := scheduler.get('begin'):
            scheduler['end'] = max(scheduler.get('end', length), begin + _SHORTEST_SPAN)
    if cfg.train_cfg.get('val_interval') and is_free('train_cfg.val_interval'):
        cfg.train_cfg.val_interval = interval(cfg.train_cfg.val_interval)
    if cfg.train_cfg.get('val_begin') and is_free('train_cfg.val_begin'):
        cfg.train_cfg.val_begin = max(1, int((cfg.train_cfg.val_begin - 1) * ratio))
    saving = _hook(cfg, 'checkpoint')
    if saving.get('interval', 0) > 0 and is_free('default_hooks.checkpoint.interval'):
        # Never further apart, or a kill would cost more.
        saving['interval'] = min(saving['interval'], interval(saving['interval']))


def fit_short_run(cfg: Config) -> None:
    """Mend what a config inherits from a longer run: an endless warm-up and a sparse log."""
    if not (length := (cfg.get('train_cfg') or {}).get('max_iters')):
        return
    schedulers = _by_step(cfg).values()
    for ramp in schedulers:
        rises = ramp.get('start_factor', 1) < ramp.get('end_factor', 1)
        if rises and not ramp.get('begin') and (end := ramp.get('end', 0)) >= length:
            ramp['end'] = max(_SHORTEST_SPAN, length // 10)
            for later in schedulers:
                if later.get('begin') == end and length > ramp['end']:
                    later['begin'] = ramp['end']
    if (logger := _hook(cfg, 'logger')).get('interval', 0) > length / 2:
        logger['interval'] = max(1, length // _LOG_LINES)


def _by_step(cfg: Config) -> dict[str, Any]:
    """The schedulers that count steps, by dotted key."""
    found = cfg.get('param_scheduler') or []
    named = (
        {f'param_scheduler.{index}': one for index, one in enumerate(found)}
        if isinstance(found, list | tuple)
        else {'param_scheduler': found}
    )
    return {path: one for path, one in named.items() if one.get('by_epoch') is False}


def _hook(cfg: Config, name: str) -> dict[str, Any]:
    return (cfg.get('default_hooks') or {}).get(name) or {}
