"""Puts the health of the banks into the training log."""

from contextlib import ExitStack
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from mmbanks.nn import recording


@HOOKS.register_module()
class SaturationHook(Hook):
    """Logs `saturated_gates` and `saturated_offsets`: the share that is stuck, in the worst block.

    Args:
        interval: Iterations between two looks.
    """

    def __init__(self, interval: int = 50) -> None:
        self.interval = interval
        self.watching = ExitStack()

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if self.every_n_train_iters(runner, self.interval):
            self.record = self.watching.enter_context(recording(runner.model))

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if not self.every_n_train_iters(runner, self.interval):
            return
        self.watching.close()
        for kind, names in dict(gates=self.record.gates, offsets=self.record.offsets).items():
            if names:
                worst = max(self.record.saturated[name] for name in names)
                runner.message_hub.update_scalar(f'train/saturated_{kind}', worst)
        del self.record
