"""When to save. Nothing is deleted before its successor is whole on disk."""

import math
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmseg.registry import HOOKS

from mmbanks.engine.runner import BankRunner, step_checkpoints
from mmbanks.errors import InputError, check_choice
from mmbanks.weights.checkpoints import read_checkpoint

BEST = 'best.pth'


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Writes `iter_N.pth` and `best.pth` into the work folder, and stops a diverged run.

    Args:
        interval: Iterations between checkpoints; the last iteration is saved too.
        max_keep_ckpts: How many of the newest to keep; -1 keeps all.
        save_best: The validation score that picks `best.pth`, or None.
        rule: Whether 'greater' or 'less' is better.
    """

    priority = 'VERY_LOW'

    def __init__(
        self,
        interval: int,
        max_keep_ckpts: int = 2,
        save_best: str | None = None,
        rule: str = 'greater',
    ) -> None:
        check_choice('rule', rule, ('greater', 'less'))
        self.interval = interval
        self.max_keep_ckpts = max_keep_ckpts
        self.save_best = save_best
        self.sign = 1 if rule == 'greater' else -1
        self.best: float | None = None
        self.training = False

    def before_train(self, runner: BankRunner) -> None:
        if not isinstance(runner, BankRunner):
            raise InputError("SafeCheckpointHook needs runner_type = 'BankRunner' in the config.")
        self.training = True
        # The file itself remembers the score, so no kill can set the two apart.
        if (best := Path(runner.work_dir, BEST)).is_file():
            self.best = read_checkpoint(best)['meta']['scores'].get(self.save_best)
        due = runner.iter % runner.val_interval == 0 or runner.iter == runner.max_iters
        if runner.iter and due and runner.val_loop is not None:
            runner.val_loop.run()  # the kill may have come between the save and its validation

    def after_train_iter(
        self, runner: BankRunner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        step = runner.iter + 1
        if not math.isfinite(outputs['loss'].item()):
            raise InputError(
                f'The loss is not finite at iteration {step}. Earlier checkpoints are kept. '
                'Lower the learning rate, or look at the data with mmbanks check.'
            )
        if not (self.every_n_train_iters(runner, self.interval) or step == runner.max_iters):
            return
        runner.save_checkpoint(runner.work_dir, f'iter_{step}.pth', meta=dict(iter=step))
        runner.logger.info(f'Saved iter_{step}.pth')
        if runner.rank == 0 and self.max_keep_ckpts > 0:
            for old in step_checkpoints(runner.work_dir)[: -self.max_keep_ckpts]:
                old.unlink()

    def after_val_epoch(self, runner: BankRunner, metrics: Any = None) -> None:
        if not self.training or self.save_best is None:
            return
        check_choice('save_best', self.save_best, metrics)
        score = float(metrics[self.save_best])
        if self.best is None or self.sign * score > self.sign * self.best:
            runner.save_checkpoint(
                runner.work_dir,
                BEST,
                save_optimizer=False,
                save_param_scheduler=False,
                meta=dict(scores=metrics),
            )
            self.best = score
            runner.logger.info(f'Saved {BEST}: the best {self.save_best} so far')
