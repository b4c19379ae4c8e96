"""Holds a config to what a checkpoint says of itself.

Many settings change what a network computes but not its weights' names or shapes, so the
weights would load without complaint. Only the two configs are compared; nothing is built.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from mmbanks.errors import MisfitError
from mmbanks.io.files import StrPath
from mmbanks.kinds import CLASSES
from mmbanks.models.signatures import NO_DEFAULT, options_of
from mmbanks.weights.description import as_stored

HEADS = ('decode_head', 'depth_head')
TASK_OPTIONS = ('output', 'num_classes', 'activation', 'stride')
# Depth Anything has no banks, and a config may add them in any form.
BANK_OPTIONS = (
    'feature_bank', 'sampling_bank', 'guided_up', 'guided_down', 'hidden_channels', 'gate',
    'groups', 'max_offset', 'neck.align_corners',
)  # fmt: skip

_FREE = re.compile(
    r'.*(drop|frozen|freeze).*|weights|with_cp|norm_eval|requires_grad|ignore_index|_scope_'
    r'|size|size_divisor|(seg_)?pad_val|batch_augments|test_cfg|threshold'
    r'|bank_channels|output_conv|out_channels|with_photo'  # the weights' shapes tell these
)
_SAME_TYPE = {'DepthDataPreProcessor': 'SegDataPreProcessor', 'SyncBN': 'BN'}


def check_network(
    trained: dict[str, Any], given: dict[str, Any], source: StrPath, free: Collection[str] = ()
) -> None:
    """Name what the `given` network computes otherwise than the `trained` one.

    Args:
        free: Options that may differ, by name or by dotted path.
    """
    found: list[str] = []
    for name in ('data_preprocessor', 'backbone', 'neck', *HEADS):
        theirs, ours = _unwrapped(trained.get(name)), _unwrapped(given.get(name))
        is_class_head = name in HEADS and ours and ours.get('output', CLASSES) == CLASSES
        unused = ('activation', 'stride') if is_class_head else ()
        found += _differences(theirs, ours, name, {*free, *unused})
    if found:
        more = f' ({len(found) - 3} more settings differ)' if len(found) > 3 else ''
        raise MisfitError(f'{source} was trained with {"; with ".join(found[:3])}{more}.')


def check_classes(trained: Sequence[str], given: Sequence[str], source: StrPath) -> None:
    if len(trained) != len(given):
        raise MisfitError(
            f'{source} was trained with {len(trained)} classes, but the dataset has {len(given)}.'
        )
    for index, (theirs, ours) in enumerate(zip(trained, given, strict=True)):
        if theirs != ours:
            raise MisfitError(
                f'{source} was trained with {theirs!r} as class {index}, but in the dataset that '
                f'is {ours!r}. List the same classes in the same order.'
            )


def _unwrapped(part: Any) -> Any:
    is_wrapper = isinstance(part, dict) and part.get('type') == 'WithPhoto'
    return part.get('backbone') if is_wrapper else part


def _differences(theirs: Any, ours: Any, path: str, free: Collection[str]) -> Iterator[str]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        kinds = [str(part.get('type')) for part in (theirs, ours)]
        if len({_SAME_TYPE.get(kind, kind) for kind in kinds}) > 1:
            yield from _differences(kinds[0], kinds[1], f'{path}.type', free)
            return
        known = options_of(ours.get('type')) or {}
        defaults = as_stored({k: v for k, v in known.items() if v is not NO_DEFAULT})
        theirs, ours = defaults | theirs, defaults | ours
        for key in sorted(theirs.keys() & ours.keys() - {'type'}):
            if not (_FREE.fullmatch(key) or key in free or f'{path}.{key}' in free):
                yield from _differences(theirs[key], ours[key], f'{path}.{key}', free)
    elif _are_parts(theirs) and _are_parts(ours) and len(theirs) == len(ours):
        for index, (their_part, our_part) in enumerate(zip(theirs, ours, strict=True)):
            yield from _differences(their_part, our_part, f'{path}.{index}', free)
    elif theirs != ours and not (path.endswith('.arch') and type(theirs) is not type(ours)):
        yield f'model.{path}={_short(theirs)}, but the config has {_short(ours)}'


def _are_parts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(part, dict) for part in value)


def _short(value: Any) -> str:
    return str(value.get('type')) if isinstance(value, dict) else repr(value)
