"""The work of `mmbanks init`: checks a user's folders, and writes a short config for them."""

import os
import pprint
from pathlib import Path
from typing import Any

from mmengine import Config

from mmbanks.datasets.folder import FolderDataset
from mmbanks.engine.config_check import check_config
from mmbanks.engine.data_check import Survey, summarise_failures
from mmbanks.engine.short_configs import expand, output_of
from mmbanks.engine.step_time import step_seconds
from mmbanks.errors import InputError
from mmbanks.io.files import atomic_path
from mmbanks.kinds import CLASSES
from mmbanks.networks.devices import choose_device
from mmbanks.weights import zoo
from mmbanks.weights.sources import is_name

_SURVEYED = 2000  # of each set; `mmbanks check` reads all
_PLACES = ('images', 'masks', 'depths', 'pairs')
_EPOCHS = 3, 40  # the fewest and the most passes over the data, whatever they take
_FEWEST_STEPS = 300
_SMALLEST_SIZE = 224
_CLASS_SIZES = dict(cpu=420, gpu=728)  # the largest; crops keep a step's cost apart from this

_NOTES = dict(
    recipe="'cpu' or 'gpu'",
    data_root='relative to this file',
    size="the short side of the network's input",
    aspect="the photos' width over their height",
    load_from='its network is inherited',
)


def write_config(
    path: Path, sets: dict[str, dict[str, Any]], start: str | None, minutes: float
) -> None:
    """Check the data, say what it holds, and write the config.

    Args:
        sets: Options of `FolderDataset` under 'data', and other folders under 'val_data' and
            'test_data' if there are any. Their paths start at the working folder.
        start: The model to fine-tune, or 'none'. By default depth starts from the zoo's default.
        minutes: How long training should take, if the amount of data allows.
    """
    if path.exists():
        raise InputError(f'{path} exists. Choose another name, or delete it first.')
    root = _data_root(sets)
    surveys = {name: _survey(name, root, sets['data'], own) for name, own in sets.items()}
    height, width = surveys['data'].sizes.most_common(1)[0][0]
    home = path.absolute().parent
    recipe = 'gpu' if choose_device(None, training=True).type == 'cuda' else 'cpu'
    short: dict[str, Any] = dict(recipe=recipe, data_root=_seen_from(home, root))
    for name, own in sets.items():
        short[name] = {k: _seen_from(root, v) if k in _PLACES else v for k, v in own.items()}
    if start is None and output_of(sets['data']) != CLASSES:
        # That model knows many sizes, so it can learn at the one that suits this hardware.
        start, short['size'] = zoo.DEFAULT, expand(Config(short, _as_text(short), str(path))).size
    elif start == 'none':
        start = None
    if start:
        short['load_from'] = start if is_name(start) else _seen_from(home, start)
    if output_of(sets['data']) != CLASSES:
        short['aspect'] = round(width / height, 3)
    elif not start:
        side = min(max(min(height, width), _SMALLEST_SIZE), _CLASS_SIZES[recipe])
        short['size'] = round(side / 14) * 14
    cfg = expand(Config(short, _as_text(short), str(path)))
    check_config(cfg)
    seconds = step_seconds(cfg)
    epoch = len(surveys['data'].dataset) / cfg.train_dataloader.batch_size
    steps = min(60 * minutes / seconds, max(_EPOCHS[1] * epoch, _FEWEST_STEPS))
    steps = max(int(round(max(steps, _EPOCHS[0] * epoch), -1)), 10)
    short.update(size=cfg.size, train_cfg=dict(max_iters=steps))
    with atomic_path(path) as partial:
        partial.write_text(_as_text(short), encoding='utf-8')
    if 'val_data' not in sets:
        print('About a tenth of the training images will be set aside for validation.')
    print(
        f'Wrote {path}: {steps} steps at size {cfg.size}'
        + (f' from {start}' if start else '')
        + f', about {max(1, round(steps * seconds / 60))} min on this {recipe.upper()}.'
    )


def _survey(name: str, root: str, data: dict[str, Any], own: dict[str, Any]) -> Survey:
    title = dict(data='training', val_data='validation', test_data='test')[name] + ' data'
    meaning = {key: value for key, value in data.items() if key not in _PLACES}
    places = {key: os.path.abspath(own[key]) for key in _PLACES if key in own}
    for key, place in places.items():
        if not os.path.exists(os.path.dirname(place) if '*' in place else place):
            raise InputError(f'{own[key]}, given for the {key} of the {title}, does not exist.')
    survey = Survey(FolderDataset(root, split='all', **meaning | places))
    survey.read(title, _SURVEYED)
    if survey.failures:
        raise InputError(summarise_failures(survey.failures))
    print('\n  '.join([title, *survey.lines()]))
    return survey


def _data_root(sets: dict[str, dict[str, Any]]) -> str:
    """The folder above all the sets; for a list, the one that its paths start from."""
    if 'pairs' in sets['data']:
        return os.path.dirname(os.path.abspath(sets['data']['pairs']))
    places = (own[key] for own in sets.values() for key in _PLACES if key in own)
    return os.path.commonpath([os.path.dirname(os.path.abspath(place)) for place in places])


def _seen_from(folder: str | Path, place: str) -> str:
    """Relative if it lies below `folder`, so that the two can move together; else absolute."""
    whole, folder = Path(os.path.abspath(place)), os.path.abspath(folder)
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()


def _as_text(short: dict[str, Any]) -> str:
    lines = [
        '# Written by `mmbanks init`. Any MMEngine setting may be added, and goes over the recipe.',
        '# Training saves the whole config in its work folder.',
    ]
    for key, value in short.items():
        note = f'  # {_NOTES[key]}' if key in _NOTES else ''
        lines.append(f'{key} = {_as_source(value)}{note}')
    return '\n'.join(lines) + '\n'


def _as_source(value: Any) -> str:
    if not isinstance(value, dict):
        return _literal(value)
    parts = [f'{key}={_literal(part)}' for key, part in value.items()]
    if len(line := ', '.join(parts)) < 75:
        return f'dict({line})'
    return (
        'dict(\n' + ''.join(f'    {part},\n'.replace('\n ', '\n' + ' ' * 8) for part in parts) + ')'
    )


def _literal(value: Any) -> str:
    # MMEngine fills in {{ }} templates before it parses a file, even inside a string.
    return pprint.pformat(value, width=84, compact=True).replace('{', r'\x7b')
