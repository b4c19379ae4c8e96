"""What a run puts into a checkpoint, and on what terms it takes one."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.runner import Runner
from torch import nn

from mmbanks.engine.resuming import recipe
from mmbanks.errors import InputError, MisfitError
from mmbanks.io.files import StrPath
from mmbanks.models.agreement import BANK_OPTIONS, check_classes, check_network
from mmbanks.networks.loading import check_kind, load_into
from mmbanks.weights import zoo
from mmbanks.weights.checkpoints import REFUSAL, write_checkpoint
from mmbanks.weights.description import Description, network_of
from mmbanks.weights.state import first_non_finite


@contextmanager
def weights_only() -> Iterator[None]:
    """Hold the host's own loading, as for an `init_cfg`, to tensors and plain data."""
    before = os.environ.copy()
    forced = dict(TORCH_FORCE_WEIGHTS_ONLY_LOAD='1', TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD='0')
    os.environ.update(forced)
    try:
        yield
    except pickle.UnpicklingError as error:
        raise InputError(f'The checkpoint of an init_cfg {REFUSAL}') from error
    finally:
        for name in forced:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def advising(source: StrPath) -> Iterator[None]:
    """End the refusal of a checkpoint that does not fit with what does."""
    try:
        yield
    except MisfitError as error:
        if shipped := zoo.find(source):
            advice = f'Its card names its config: {shipped.with_suffix(".md")}'
        elif str(source).endswith('.pth'):
            advice = 'It still tests and resumes through the config saved in its work folder.'
        else:
            advice = 'Use a config of the network that it was trained as.'
        raise MisfitError(f'{error} {advice}') from error


def load_unchanged(
    model: nn.Module, cfg: Config, classes: Sequence[str], content: dict[str, Any], source: StrPath
) -> None:
    """Load all that `read_model` gave into a model that computes just what the stored one did."""
    if description := content['description']:
        is_depth_anything = content.get('is_depth_anything')
        if description.classes and classes:
            check_classes(description.classes, classes, source)
        if not is_depth_anything:
            check_kind(model, description, source)
        free = BANK_OPTIONS if is_depth_anything else ()
        check_network(description.model, network_of(cfg), source, free)
    load_into(model, content, source)


def save(runner: Runner, path: Path, optimizer: bool, schedulers: bool, meta: dict) -> None:
    state = runner.bare_model.state_dict()
    if broken := first_non_finite(state):
        raise InputError(
            f'Training diverged by iteration {runner.iter + 1}: {broken} is not finite. '
            'Earlier checkpoints are kept. Lower the learning rate.'
        )
    metainfo = getattr(runner.train_dataloader.dataset, 'metainfo', {})
    runtime = runner.message_hub.runtime_info
    own_meta = dict(
        epoch=runner.epoch,
        iter=runner.iter,
        seed=runner.seed,
        dataset_meta=metainfo,
        best_scores={key: runtime[key] for key in runtime if key.startswith('best_score')},
    )
    content: dict[str, Any] = dict(meta=own_meta | meta, state_dict=state)
    if optimizer:
        content['optimizer'] = runner.optim_wrapper.state_dict()
        content['meta']['recipe'] = recipe(runner)
    if schedulers:
        content['param_schedulers'] = [s.state_dict() for s in runner.param_schedulers or []]
    runner.call_hook('before_save_checkpoint', checkpoint=content)
    description = Description.from_config(runner.cfg, runner.bare_model, metainfo)
    try:
        write_checkpoint(path, description, content)
    except OSError as error:
        raise InputError(
            f'Cannot write {path}: {error.strerror}. Earlier checkpoints are kept; mend this and '
            'add --resume.'
        ) from error
