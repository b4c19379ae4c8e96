"""When to save. Nothing is deleted before its successor is whole on disk."""

import math
from pathlib import Path
from typing import Any

from mmengine.dist import broadcast_object_list
from mmengine.hooks import Hook
from mmseg.registry import HOOKS

from mmbanks.engine.runner import BankRunner
from mmbanks.engine.work_folder import BEST, step_checkpoints
from mmbanks.errors import InputError, check_choice
from mmbanks.io.scores import direction
from mmbanks.weights.checkpoints import read_checkpoint

SKIPPED_STEPS = 30  # in a row, by which time a loss scaler has tried every scale


def best_rule(score: str, rule: str | None) -> str:
    """Whether 'greater' or 'less' is better. Only a score of the user's own needs its `rule`."""
    known = direction(score)
    if known and rule not in (None, known):
        raise InputError(f'rule={rule!r} would keep the worst {score}. Leave the rule out.')
    if not (chosen := known or rule):
        raise InputError(
            f'save_best={score!r} is not a score that mmbanks knows. Check its name, or add rule='
            "'greater' or 'less' to say which is better."
        )
    check_choice('rule', chosen, ('greater', 'less'))
    return chosen


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Writes `iter_N.pth` and `best.pth` into the work folder, and stops a diverged run.

    Args:
        interval: Iterations between checkpoints; the last iteration is saved too.
        max_keep_ckpts: How many of the newest to keep; -1 keeps all.
        save_best: The validation score that picks `best.pth`, or None.
        rule: For a score of your own, whether 'greater' or 'less' is better.
    """

    priority = 'VERY_LOW'

    def __init__(
        self,
        interval: int,
        max_keep_ckpts: int = 2,
        save_best: str | None = None,
        rule: str | None = None,
    ) -> None:
        self.interval = interval
        self.max_keep_ckpts = max_keep_ckpts
        self.save_best = save_best
        self.sign = -1 if save_best and best_rule(save_best, rule) == 'less' else 1
        self.best = math.nan
        self.skipped = 0
        self.training = False

    def before_train(self, runner: BankRunner) -> None:
        if not isinstance(runner, BankRunner):
            raise InputError("SafeCheckpointHook needs runner_type = 'BankRunner' in the config.")
        self.training = True
        # The file itself remembers the score, so no kill can set the two apart.
        stored = [math.nan]
        if runner.rank == 0 and (best := Path(runner.work_dir, BEST)).is_file():
            stored[0] = read_checkpoint(best)['meta']['scores'].get(self.save_best, math.nan)
        broadcast_object_list(stored)
        self.best = stored[0]
        due = runner.iter % runner.val_interval == 0 or runner.iter == runner.max_iters
        if runner.iter and due and runner.val_loop is not None:
            runner.val_loop.run()  # the kill may have come between the save and its validation

    def after_train_iter(
        self, runner: BankRunner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        step = runner.iter + 1
        self.skipped = 0 if math.isfinite(outputs['loss'].item()) else self.skipped + 1
        # In float16 a step can overflow. The loss scaler skips it, and the weights stay sound.
        scaler = getattr(runner.optim_wrapper, 'loss_scaler', None)
        if self.skipped > (SKIPPED_STEPS if scaler and scaler.is_enabled() else 0):
            raise InputError(
                f'The loss is not finite at iteration {step}. Earlier checkpoints are kept. '
                'Lower the learning rate, or look at the data with mmbanks check.'
            )
        if self.every_n_train_iters(runner, self.interval) or step == runner.max_iters:
            self._save_step(runner, step)

    def _save_step(self, runner: BankRunner, step: int) -> None:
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
        if math.isnan(self.best) or self.sign * score > self.sign * self.best:
            if not step_checkpoints(runner.work_dir):  # the best alone could not be resumed
                self._save_step(runner, runner.iter)
            runner.save_checkpoint(
                runner.work_dir,
                BEST,
                save_optimizer=False,
                save_param_scheduler=False,
                meta=dict(scores=metrics),
            )
            self.best = score
            runner.logger.info(f'Saved {BEST}: the best {self.save_best} so far')
