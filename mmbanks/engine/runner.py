"""MMEngine's Runner, with checkpoints that are safe to write, read and resume."""

import itertools
import logging
import os
import time
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.evaluator import Evaluator
from mmengine.logging import MMLogger
from mmengine.model import (
    BaseTTAModel,
    MMDistributedDataParallel,
    is_model_wrapper,
    revert_sync_batchnorm,
)
from mmengine.registry import RUNNERS
from mmengine.runner import Runner
from torch import nn

from mmbanks.allocator import keep_compiled_kernels, keep_freed_memory
from mmbanks.datasets.inspection import leaf_datasets, spot_check
from mmbanks.engine import checkpoint_io, hardware, kept_split, work_folder
from mmbanks.engine.configs import LOADERS, with_local_records
from mmbanks.engine.console_hook import ConsoleHook, quieten, tell
from mmbanks.engine.evaluator import BankEvaluator
from mmbanks.engine.feature_cache import use_feature_cache
from mmbanks.engine.optim import join_groups
from mmbanks.engine.resuming import restore_optimizer
from mmbanks.engine.trained_frames import TrainedFramesHook
from mmbanks.errors import InputError, MisfitError, reading
from mmbanks.models.fine_tuning import start_from
from mmbanks.networks.devices import choose_device
from mmbanks.networks.loading import read_model
from mmbanks.networks.precision import set_precision
from mmbanks.weights.checkpoints import read_checkpoint
from mmbanks.weights.description import network_of, resize_step

_RUN_NUMBERS = itertools.count(1)


@RUNNERS.register_module()  # the host looks a runner up before it knows the scope
class BankRunner(Runner):
    """Chosen by `runner_type = 'BankRunner'`.

    Also reads `precision`, `amp`, `device` and `feature_cache` from the config.
    """

    def __init__(self, *args: Any, cfg: Any = None, **options: Any) -> None:
        # The configs of the sets, which are not built before their loops are.
        loaders = {key: options[key] for key in LOADERS if isinstance(options.get(key), dict)}
        self._sets = {key: leaf_datasets(loader['dataset']) for key, loader in loaders.items()}
        if cfg and cfg.get('feature_cache') is not None and options.get('train_dataloader'):
            loader, hook = use_feature_cache(options['train_dataloader'], **cfg['feature_cache'])
            hooks = [*(options.get('custom_hooks') or ()), hook]
            options.update(train_dataloader=loader, custom_hooks=hooks)
        # The host keeps loggers and visualisers by name for the life of the process.
        name = options.get('experiment_name') or Path(getattr(cfg, 'filename', '') or 'run').stem
        options['experiment_name'] = f'{name}_{next(_RUN_NUMBERS)}'
        self.is_training = False
        self._latest: Path | None = None
        self._trained, self._console = TrainedFramesHook(), ConsoleHook()
        super().__init__(*args, cfg=cfg, **options)
        self.register_hook(self._trained)
        if self.rank == 0:
            self.register_hook(self._console)

    @property
    def bare_model(self) -> nn.Module:
        model = self.model.module if is_model_wrapper(self.model) else self.model
        return model.module if isinstance(model, BaseTTAModel) else model

    def close_log(self) -> None:
        """The host would send a later job's first lines to this one's file."""
        for handler in [h for h in self.logger.handlers if isinstance(h, logging.FileHandler)]:
            self.logger.removeHandler(handler)
            handler.close()

    def setup_env(self, env_cfg: dict) -> None:
        device = self.cfg.get('device')
        if self.distributed:
            device = hardware.process_device(device, self.launcher)
        if (self.cfg.get('randomness') or {}).get('deterministic'):
            os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')  # or products are not
        super().setup_env(env_cfg)
        while not self.distributed and Path(self.work_dir, self.timestamp).exists():
            time.sleep(0.2)  # a start's folder is named by its second
            super().setup_env(env_cfg)
        self.device = choose_device(device)
        if self.device.type == 'cuda':
            torch.cuda.set_device(self.device)
        elif self.device.type == 'cpu':
            keep_freed_memory()
            keep_compiled_kernels()

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        quieten(logger := super().build_logger(*args, **kwargs))
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Any:
        if isinstance(visualizer, dict):
            visualizer = with_local_records(visualizer) | dict(name=self.experiment_name)
        return super().build_visualizer(visualizer)

    def register_default_hooks(self, hooks: dict | None = None) -> None:
        # The host's logger writes the file of test scores from every process at once.
        super().register_default_hooks({**(hooks or {}), 'logger': None} if self.rank else hooks)

    def dump_config(self) -> None:
        """Not yet: only a training that does start replaces the record of the one before."""

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        set_precision(model, self.cfg.get('precision', 'auto'))
        if is_model_wrapper(model) or (self.distributed and self.device.type != 'cpu'):
            return super().wrap_model(model_wrapper_cfg, model)
        model = revert_sync_batchnorm(model).to(self.device)
        if not self.distributed:
            return model
        unused = self.cfg.get('find_unused_parameters', False)
        return MMDistributedDataParallel(
            module=model, broadcast_buffers=False, find_unused_parameters=unused
        )

    def build_dataloader(self, dataloader: Any, **options: Any) -> torch.utils.data.DataLoader:
        if isinstance(dataloader, dict):
            dataloader = hardware.fit_loader(dataloader, self.device)
        loader = Runner.build_dataloader(dataloader, **options)
        spot_check(loader.dataset)
        return loader

    def build_evaluator(self, evaluator: Any) -> Evaluator:
        built = super().build_evaluator(evaluator)
        return BankEvaluator(built, self._trained) if type(built) is Evaluator else built

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        if not isinstance(optim_wrapper, dict):
            return super().build_optim_wrapper(optim_wrapper)
        fitted = hardware.fit_optim_wrapper(optim_wrapper, self.cfg.get('amp', False), self.device)
        wrapper = super().build_optim_wrapper(fitted)
        join_groups(getattr(wrapper, 'optimizer', None))
        return wrapper

    def train(self) -> nn.Module:
        choose_device(str(self.device), training=True)
        with work_folder.claim(self.work_dir, self._resume) as self._latest:
            if self._latest:
                # Before the sampler is built, so that it repeats the first run's order.
                seed = read_checkpoint(self._latest).get('meta', {}).get('seed', self.seed)
                self.set_randomness(**{**self._randomness_cfg, 'seed': seed})
                self.cfg.randomness = {**self._randomness_cfg, 'seed': seed}
            validation = self._sets.get('val_dataloader', [])
            self._split = kept_split.choose_split(validation, self.work_dir, bool(self._latest))
            kept_split.apply_split(self._split, [*itertools.chain(*self._sets.values())])
            self.is_training = True
            try:
                with hardware.naming_nondeterminism():
                    return super().train()
            finally:
                self.is_training = False
                self._console.close(self)

    def test(self, notes: dict[str, str] | None = None) -> dict[str, Any]:
        """The scores, with `notes` among them."""
        if self._load_from and not self._has_loaded:
            split = kept_split.split_beside(self._load_from)
            kept_split.apply_split(split, self._sets.get('test_dataloader', []))
        self.test_loop.evaluator.notes = notes or {}
        try:
            with hardware.naming_nondeterminism():
                return super().test()
        finally:
            self._console.close(self)

    def _init_model_weights(self) -> None:
        with reading('init_cfg', 'the initial weights'), checkpoint_io.weights_only():
            super()._init_model_weights()

    def load_or_resume(self) -> None:
        if self._latest and not self._has_loaded:
            self.resume(str(self._latest))
        elif self._load_from is not None and not self._has_loaded:
            self.load_checkpoint(self._load_from, fine_tune=self.is_training)
        if self.is_training and self.rank == 0:  # nothing is left that could refuse the run
            work_folder.record_config(self.cfg, self.work_dir)
            kept_split.save_split(self._split, self.work_dir)

    def load_checkpoint(
        self, filename: str, *_: Any, fine_tune: bool = False, **__: Any
    ) -> dict[str, Any]:
        """Strict but for a last layer to `fine_tune`, and never through pickle's general loader."""
        content = read_model(filename)
        self.call_hook('after_load_checkpoint', checkpoint=content)
        loop = self._train_loop if self.is_training else self._test_loop
        dataset = getattr(getattr(loop, 'dataloader', None), 'dataset', None)
        classes = getattr(dataset, 'metainfo', {}).get('classes') or ()
        with checkpoint_io.advising(filename):
            if fine_tune:
                network = network_of(self.cfg)
                for notice in start_from(self.bare_model, network, classes, content, filename):
                    tell(self, notice)
            else:
                checkpoint_io.load_unchanged(self.bare_model, self.cfg, classes, content, filename)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        return content

    def resume(self, filename: str, *_: Any, **__: Any) -> None:
        content = self.load_checkpoint(filename)
        if content['description'] is None or 'optimizer' not in content:
            raise InputError(f'{filename} holds no mmbanks training state. Use it as load_from.')
        with checkpoint_io.advising(filename), reading(filename, 'the training state'):
            if (size := content['description'].size) != resize_step(self.cfg).get('size'):
                raise MisfitError(f'{filename} was scored at size {size}, unlike this config.')
            meta = content['meta']
            self.train_loop._epoch, self.train_loop._iter = meta['epoch'], meta['iter']
            self.message_hub.update_info_dict(meta['best_scores'])
            restore_optimizer(self, content, filename)
        tell(self, f'Resumed at step {self.iter}.')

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
        path = Path(out_dir, filename)
        checkpoint_io.save(self, path, save_optimizer, save_param_scheduler, meta or {})
