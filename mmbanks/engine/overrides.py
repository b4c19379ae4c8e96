"""Names settings that nothing would read, with the nearest key that something does."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mmengine import Config
from mmengine.runner import LogProcessor, Runner
from torch.utils.data import DataLoader

from mmbanks.engine.feature_cache import use_feature_cache
from mmbanks.errors import InputError
from mmbanks.models.signatures import options_of, parameters

# The top-level keys that are read. Any other is a variable of the config file.
READ_KEYS = {
    *parameters(Runner).keys() - {'cfg'},
    'activation_checkpointing', 'compile', 'custom_imports', 'efficient_conv_bn_eval',
    'find_unused_parameters', 'model_wrapper_cfg', 'runner_type', 'sync_bn', 'tta_model',
    'tta_pipeline', 'amp', 'data_root', 'device', 'feature_cache', 'precision',
}  # fmt: skip

# Taken out of a dict before its `type` is called.
_BUILDER_KEYS = {
    'type', '_scope_', '_delete_', 'priority', 'name', 'paramwise_cfg', 'constructor',
    'convert_to_iter_based',
}  # fmt: skip
_LOADER_KEYS = {*parameters(DataLoader), 'num_batch_per_epoch', 'disable_subprocess_warning'}
# The keys of dicts that have no `type`, by a pattern of their dotted path.
_UNTYPED: dict[str, Collection[str]] = {
    r'\w+_dataloader': _LOADER_KEYS,
    'randomness': parameters(Runner.set_randomness),
    'log_processor': parameters(LogProcessor),
    'feature_cache': parameters(use_feature_cache).keys() - {'loader'},
    'auto_scale_lr': ('enable', 'base_batch_size'),
    'env_cfg': ('cudnn_benchmark', 'mp_cfg', 'dist_cfg', 'resource_limit'),
    r'model\.test_cfg': ('mode', 'crop_size', 'stride'),
    r'.*\.clip_grad': ('max_norm', 'norm_type', 'clip_value', 'error_if_nonfinite', 'foreach'),
    r'.*\.custom_keys\..+': ('lr_mult', 'decay_mult'),
    r'.*\.paramwise_cfg': (
        'custom_keys', 'bias_lr_mult', 'bias_decay_mult', 'norm_decay_mult', 'flat_decay_mult',
        'dwconv_decay_mult', 'dcn_offset_lr_mult', 'bypass_duplicate', 'num_layers', 'decay_rate',
        'decay_type', 'layer_decay_rate',
    ),
}  # fmt: skip


def check_path(written: dict[str, Any], key: str, value: Any) -> None:
    """Refuse a dotted `key` that takes a list for a dict, or a whole part for one value."""
    part, steps = written, key.split('.')
    for depth, step in enumerate(steps):
        if isinstance(part, list | tuple) and _child(part, step) is None:
            path = '.'.join(steps[:depth])
            raise InputError(
                f'{key} cannot be set: {path} is a list of {len(part)}. Give a position, as in '
                f'{path}.0.{steps[-1]}.'
            )
        part = _child(part, step)
    if isinstance(part, dict) and 'type' in part and isinstance(value, int | float | str):
        raise InputError(f'{key} is a whole part. Set one of its options, as in {key}.type.')


def check_overrides(written: dict[str, Any], cfg: Config, keys: Iterable[str]) -> None:
    """Refuse the dotted `keys` that turned `written` into `cfg` if nothing reads one of them."""
    imports = (cfg.get('custom_imports') or {}).get('imports') or []
    has_own_code = bool(
        {*([imports] if isinstance(imports, str) else imports)} - {'mmbanks.plugin'}
    )
    for key in keys:
        top = key.partition('.')[0]
        if top in READ_KEYS:
            _check_nested(written, cfg, key)
        elif top not in written:
            rest = key.removeprefix(top)
            near = _nearest(top, READ_KEYS, 0.75)
            raise _unread(key, near + rest if near else _nearest_path(key, cfg))
        elif top.endswith('_pipeline'):
            loader = top.replace('_pipeline', '_dataloader.dataset.pipeline')
            raise _unread(
                key, key.replace(top, loader, 1), ', since the file has already copied it'
            )
        elif not has_own_code:
            raise _unread(key, _nearest_path(key, cfg), ', since the file has already copied it')


def _check_nested(written: dict[str, Any], cfg: Config, key: str) -> None:
    steps = key.split('.')
    old, new = written.get(steps[0]), cfg.get(steps[0])
    for depth, step in enumerate(steps[1:], 1):
        parent = '.'.join(steps[:depth])
        if isinstance(old, dict) and step in old:
            pass
        elif isinstance(new, dict) and step not in _BUILDER_KEYS:
            known = _known_keys(parent, new)
            if known is not None and step not in known:
                near = _nearest(step, {*known, *(old or ())}, 0.7)
                path = near and '.'.join([parent, near, *steps[depth + 1 :]])
                raise _unread(key, path or _nearest_path(key, Config(written)))
        old, new = _child(old, step), _child(new, step)


def _known_keys(path: str, part: dict) -> Collection[str] | None:
    if path == 'default_hooks':  # any name will do for a hook that has a type
        hooks = {k for k, hook in part.items() if isinstance(hook, dict) and 'type' in hook}
        return hooks | {'runtime_info', 'timer', 'sampler_seed', 'logger', 'param_scheduler'}
    listed = (keys for pattern, keys in _UNTYPED.items() if re.fullmatch(pattern, path))
    return next(listed, None) or options_of(part.get('type'))


def _child(part: Any, step: str) -> Any:
    if isinstance(part, list | tuple):
        return part[int(step)] if step.isdecimal() and int(step) < len(part) else None
    return part.get(step) if isinstance(part, dict) else None


def _settings(part: Any, path: str = '') -> Iterator[tuple[str, Any]]:
    """Every dotted key below `part`, with its value."""
    if isinstance(part, dict | list | tuple):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            yield f'{path}{key}', value
            yield from _settings(value, f'{path}{key}.')


def _read_settings(cfg: Config) -> dict[str, Any]:
    return dict(_settings({key: cfg[key] for key in cfg if key in READ_KEYS}))


def _nearest(word: str, known: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(known), 1, cutoff)), None)


def _nearest_path(key: str, cfg: Config) -> str | None:
    paths = list(_read_settings(cfg))
    last = _nearest(key.rpartition('.')[2], {path.rpartition('.')[2] for path in paths}, 0.7)
    alike = [path for path in paths if path.rpartition('.')[2] == last]
    return _nearest(key, alike, 0)


def _unread(key: str, nearest: str | None, why: str = '') -> InputError:
    hint = f' Did you mean {nearest}?' if nearest else ''
    return InputError(f'Nothing reads the setting {key}{why}.{hint}')


@contextmanager
def naming_typos(cfg: Config) -> Iterator[None]:
    """Where a part cannot be built for a mistyped option or `type`, say which setting that is."""
    try:
        yield
    except (TypeError, KeyError) as error:
        option = re.search(r"unexpected keyword argument '(\w+)'", str(error))
        kind = re.search(r'(\S+) is not in the \S+ registry', str(error).strip('\'"'))
        settings = _read_settings(cfg)
        for key, value in settings.items():
            parent, _, last = key.rpartition('.')
            if kind and last == 'type' and value == kind[1]:
                raise InputError(
                    f'{key}={value!r} is not registered. Check its spelling, or add its module to '
                    'custom_imports.'
                ) from error
            if option and parent and last == option[1]:
                known = _known_keys(parent, settings[parent])
                if known is not None and last not in known:
                    near = _nearest(last, known, 0.6)
                    raise _unread(key, near and f'{parent}.{near}') from error
        raise
