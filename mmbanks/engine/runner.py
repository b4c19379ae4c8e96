"""MMEngine's Runner, with checkpoints that are safe to write, read and resume."""

import itertools
import logging
import os
import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import barrier, is_distributed, master_only
from mmengine.model import (
    BaseTTAModel,
    MMDistributedDataParallel,
    is_model_wrapper,
    revert_sync_batchnorm,
)
from mmengine.registry import RUNNERS
from mmengine.runner import Runner
from torch import nn

from mmbanks.allocator import keep_freed_memory
from mmbanks.datasets.inspection import spot_check
from mmbanks.engine.feature_cache import use_feature_cache
from mmbanks.errors import InputError, reading
from mmbanks.io.files import remove_partial_files
from mmbanks.models.loading import check_same_network, load_into, read_model
from mmbanks.models.precision import set_precision
from mmbanks.nn.sampler import GuidedSampler
from mmbanks.weights.checkpoints import REFUSAL, read_checkpoint, write_checkpoint
from mmbanks.weights.description import Description
from mmbanks.weights.state import first_non_finite

_RUN_NUMBERS = itertools.count(1)
_STEP_NAME = re.compile(r'(?:iter|epoch)_(\d+)\.pth')


def step_checkpoints(folder: str) -> list[Path]:
    """The periodic checkpoints in `folder`, oldest first."""
    named = ((_STEP_NAME.fullmatch(path.name), path) for path in Path(folder).glob('*.pth'))
    return [path for _, path in sorted((int(name[1]), path) for name, path in named if name)]


@contextmanager
def _weights_only() -> Iterator[None]:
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


def leave_process_group() -> None:
    """Call last. A process that exits with the group open can abort, and so stop the others."""
    if is_distributed():
        barrier()
        torch.distributed.destroy_process_group()


@RUNNERS.register_module()  # the host looks a runner up before it knows the scope
class BankRunner(Runner):
    """Chosen by `runner_type = 'BankRunner'`. Also reads `precision` and `feature_cache`."""

    def __init__(self, *args: Any, cfg: Any = None, **options: Any) -> None:
        if cfg and cfg.get('feature_cache') is not None and options.get('train_dataloader'):
            loader, hook = use_feature_cache(options['train_dataloader'], **cfg['feature_cache'])
            hooks = [*(options.get('custom_hooks') or ()), hook]
            options.update(train_dataloader=loader, custom_hooks=hooks)
        # The host keeps loggers and visualisers by name for the life of the process.
        name = options.get('experiment_name') or Path(getattr(cfg, 'filename', 0) or 'run').stem
        options['experiment_name'] = f'{name}_{next(_RUN_NUMBERS)}'
        super().__init__(*args, cfg=cfg, **options)

    def __enter__(self) -> 'BankRunner':
        return self

    def __exit__(self, *_: Any) -> None:
        for handler in [h for h in self.logger.handlers if isinstance(h, logging.FileHandler)]:
            self.logger.removeHandler(handler)
            handler.close()

    def build_visualizer(self, visualizer: Any = None) -> Any:
        if isinstance(visualizer, dict):
            visualizer = {**visualizer, 'name': self.experiment_name}
        return super().build_visualizer(visualizer)

    @property
    def bare_model(self) -> nn.Module:
        model = self.model.module if is_model_wrapper(self.model) else self.model
        return model.module if isinstance(model, BaseTTAModel) else model

    def setup_env(self, env_cfg: dict) -> None:
        if not torch.cuda.is_available():
            keep_freed_memory()
            if self.launcher == 'pytorch' and not is_distributed():
                torch.distributed.init_process_group('gloo')  # the host would ask for a GPU
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        set_precision(model, self.cfg.get('precision', 'auto'))
        if not self.distributed or torch.cuda.is_available():
            return super().wrap_model(model_wrapper_cfg, model)
        return MMDistributedDataParallel(
            module=revert_sync_batchnorm(model),
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get('find_unused_parameters', False),
        )

    @staticmethod
    def build_dataloader(*args: Any, **kwargs: Any) -> torch.utils.data.DataLoader:
        loader = Runner.build_dataloader(*args, **kwargs)
        spot_check(loader.dataset)
        return loader

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        optimizer = optim_wrapper.get('optimizer') if isinstance(optim_wrapper, dict) else None
        is_adam = isinstance(optimizer, dict) and optimizer.get('type') in ('Adam', 'AdamW')
        if optimizer and is_adam and 'foreach' not in optimizer and torch.__version__ >= '2.4':
            optimizer.setdefault('fused', True)  # older releases have no fused step for a CPU
        return super().build_optim_wrapper(optim_wrapper)

    def train(self) -> nn.Module:
        samples = any(isinstance(module, GuidedSampler) for module in self.model.modules())
        if self.deterministic and samples and torch.cuda.is_available():
            raise InputError(
                'randomness.deterministic=True cannot hold on CUDA: the backward pass of guided '
                'sampling (grid_sample) is not deterministic there. Set it to False.'
            )
        earlier = step_checkpoints(self.work_dir)
        if not self._resume and (earlier or any(Path(self.work_dir).glob('best*.pth'))):
            raise InputError(
                f'{self.work_dir} holds checkpoints of an earlier run. Add --resume to continue '
                'it, or choose another --work-dir.'
            )
        if self._resume and earlier:
            # Before the sampler is built, so that it repeats the first run's order.
            seed = read_checkpoint(earlier[-1]).get('meta', {}).get('seed', self.seed)
            self.set_randomness(**{**self._randomness_cfg, 'seed': seed})
        if self.rank == 0:
            remove_partial_files(self.work_dir, '.pth')
        barrier()
        return super().train()

    def _init_model_weights(self) -> None:
        with reading('init_cfg', 'the initial weights'), _weights_only():
            super()._init_model_weights()

    def load_or_resume(self) -> None:
        if self._has_loaded:
            return
        earlier = step_checkpoints(self.work_dir) if self._resume else []
        if earlier:
            self.resume(str(earlier[-1]))
        elif self._load_from is not None:
            self.load_checkpoint(self._load_from)

    def load_checkpoint(self, filename: str, *_: Any, **__: Any) -> dict[str, Any]:
        """Always strict, and never through pickle's general loader."""
        checkpoint = read_model(filename)
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        load_into(self.bare_model, checkpoint, filename)
        if checkpoint['description'] and not checkpoint.get('is_depth_anything'):
            check_same_network(self.bare_model, checkpoint['description'], filename)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        return checkpoint

    def resume(self, filename: str, *_: Any, **__: Any) -> None:
        checkpoint = self.load_checkpoint(filename)
        if checkpoint['description'] is None or 'optimizer' not in checkpoint:
            raise InputError(f'{filename} holds no mmbanks training state. Use it as load_from.')
        with reading(filename, 'the training state for this config'):
            meta = checkpoint['meta']
            self.train_loop._epoch, self.train_loop._iter = meta['epoch'], meta['iter']
            self.message_hub.update_info_dict(meta['best_scores'])
            self._resume_optimizer(checkpoint['optimizer'], checkpoint.get('param_schedulers', []))
        self.logger.info(f'Resumed at iteration {self.iter}')

    def _resume_optimizer(self, state: dict, scheduler_states: list[dict]) -> None:
        schedulers = self.param_schedulers or []
        spans = [(scheduler.begin, scheduler.end) for scheduler in schedulers]
        if spans == [(saved['begin'], saved['end']) for saved in scheduler_states]:
            self.optim_wrapper.load_state_dict(state)
            for scheduler, saved in zip(schedulers, scheduler_states, strict=True):
                scheduler.load_state_dict(saved)
            return
        # The run was made longer or shorter. The old schedule could leave the rate at zero.
        self.optim_wrapper.load_state_dict(
            {**self.optim_wrapper.state_dict(), 'state': state['state']}
        )
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')  # of steps that no optimiser step precedes
            for step in range(self.iter):
                for scheduler in schedulers:
                    if not scheduler.by_epoch or step < self.epoch:
                        scheduler.step()

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        file_client_args: None = None,
        save_optimizer: bool = True,
        save_param_scheduler: bool = True,
        meta: dict | None = None,
        **_: Any,
    ) -> None:
        state = self.bare_model.state_dict()
        if broken := first_non_finite(state):
            raise InputError(
                f'Training diverged by iteration {self.iter + 1}: {broken} is not finite. '
                'Earlier checkpoints are kept. Lower the learning rate.'
            )
        metainfo = getattr(self.train_dataloader.dataset, 'metainfo', {})
        runtime = self.message_hub.runtime_info
        own_meta = dict(
            epoch=self.epoch,
            iter=self.iter,
            seed=self.seed,
            dataset_meta=metainfo,
            best_scores={key: runtime[key] for key in runtime if key.startswith('best_score')},
        )
        content = dict(meta=own_meta | (meta or {}), state_dict=state)
        if save_optimizer:
            content['optimizer'] = self.optim_wrapper.state_dict()
        if save_param_scheduler:
            content['param_schedulers'] = [s.state_dict() for s in self.param_schedulers or []]
        self.call_hook('before_save_checkpoint', checkpoint=content)
        path = Path(out_dir, filename)
        description = Description.from_config(self.cfg, self.bare_model, metainfo)
        try:
            write_checkpoint(path, description, content)
        except OSError as error:
            raise InputError(
                f'Cannot write {path}: {error.strerror}. Earlier checkpoints are kept; mend this '
                'and add --resume.'
            ) from error
