"""Starts a model from one that was trained for other classes or another kind of output."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from mmbanks.io.files import StrPath
from mmbanks.kinds import CLASSES
from mmbanks.models.agreement import BANK_OPTIONS, HEADS, TASK_OPTIONS, check_network
from mmbanks.networks.loading import load_into
from mmbanks.networks.low_rank import changes_in
from mmbanks.nn.photo_stage import SLOPE_CHANNELS
from mmbanks.weights.state import State, load_strictly

_LAST_LAYER = ('conv_seg.',)
_TASK_LAYERS = (*_LAST_LAYER, 'task.', 'photo_sampler.')  # the sampler reads the task's features
_AUXILIARY = 'auxiliary_head.'


def start_from(
    model: nn.Module,
    network: dict[str, Any],
    classes: Sequence[str],
    content: dict[str, Any],
    source: StrPath,
) -> list[str]:
    """Load all that suits the new task, and return a notice for each head that starts afresh.

    Args:
        network, classes: The config of `model` as a description stores it, and its class names.
        content: What `read_model` gave.
    """
    description, own = content['description'], model.state_dict()
    if description is None:
        return _start_from_bare_weights(model, content, source)
    is_depth_anything = content.get('is_depth_anything', False)
    trained = {key: part for key, part in description.model.items() if key not in HEADS}
    state = {k: v for k, v in content['state_dict'].items() if k.partition('.')[0] not in HEADS}
    free, notices = list(BANK_OPTIONS if is_depth_anything else ()), []
    if network['backbone'].get('rank') and not trained['backbone'].get('rank'):
        free += ['backbone.rank', 'backbone.first_changed']
        state |= changes_in(own)  # they start at zero
    for head in filter(network.get, HEADS):
        output = _output(network[head])
        donor = _donor(description.model, output)
        trained[head], learned = description.model[donor], _output(description.model[donor])
        weights = _below(content['state_dict'], f'{donor}.')
        old, new = _task(learned, description.classes or ()), _task(output, classes)
        if learned != output or (output == CLASSES and description.classes != list(classes)):
            inverts = all(map(_gives_logarithms, (trained[head], network[head])))
            if inverts:
                weights = _inverted(weights)
            else:
                fresh = _TASK_LAYERS if (learned == CLASSES) != (output == CLASSES) else _LAST_LAYER
                weights = {k: v for k, v in weights.items() if not k.startswith(fresh)}
                weights |= {k: v for k, v in _below(own, f'{head}.').items() if k.startswith(fresh)}
            free += [f'{head}.{option}' for option in TASK_OPTIONS]
            new = 'other classes' if new == old else new
            notices.append(
                f'{source} predicts {old} and this run {new}, so the last layer of {head} starts '
                f'afresh{", as the inverse of the old one" * inverts}.'
            )
        state |= {f'{head}.{key}': value for key, value in weights.items()}
    check_network(trained, network, source, free)
    if is_depth_anything and not notices:
        load_into(model, content, source)
        return []
    if is_depth_anything:
        model.decode_head.decoder.neutralise_banks()
        state = {k: v for k, v in own.items() if not k.startswith('backbone.')} | state
    if notices or not _below(state, _AUXILIARY) or not _below(own, _AUXILIARY):
        state = {k: v for k, v in state.items() if not k.startswith(_AUXILIARY)}
        state |= {k: v for k, v in own.items() if k.startswith(_AUXILIARY)}
    load_strictly(model, state, source)
    return notices


def _start_from_bare_weights(
    model: nn.Module, content: dict[str, Any], source: StrPath
) -> list[str]:
    """Without a description, only its shape tells that a last layer was for other classes."""
    state = content['state_dict']
    fresh = {
        key: value
        for key, value in model.state_dict().items()
        if '.conv_seg.' in key and key in state and state[key].shape != value.shape
    }
    load_into(model, {**content, 'state_dict': {**state, **fresh}}, source)
    notice = f'{source} has another number of classes, so the last layer starts afresh.'
    return [notice] if fresh else []


def _output(head: dict[str, Any]) -> str:
    return head.get('output', CLASSES)


def _gives_logarithms(head: dict[str, Any]) -> bool:
    return _output(head) != CLASSES and head.get('activation', 'exp') == 'exp'


def _inverted(head: State) -> State:
    """The weights of a depth head that gives exactly 1 over what this one does."""
    head = {key: -value if key.startswith(_LAST_LAYER) else value for key, value in head.items()}
    if (reader := 'photo_sampler.conv1.weight') in head:
        head[reader] = head[reader].clone()
        head[reader][:, SLOPE_CHANNELS] *= -1
    return head


def _donor(trained: dict[str, Any], output: str) -> str:
    """Of a joint model's two heads, the one nearer to `output`."""
    return 'depth_head' if output != CLASSES and trained.get('depth_head') else 'decode_head'


def _task(output: str, classes: Sequence[str]) -> str:
    return f'{len(classes)} classes' if output == CLASSES else output.replace('_', ' ')


def _below(state: State, prefix: str) -> State:
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
