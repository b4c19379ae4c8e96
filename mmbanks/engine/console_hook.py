"""What a run shows: its progress and scores on the console, and its curves in the work folder."""

import logging
import re
import sys
import time
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from mmbanks.drawing.report import describe_scores
from mmbanks.io.progress import StatusBar
from mmbanks.io.run_records import Evaluation, add_evaluation, read_run
from mmbanks.io.scores import format_score, headlines

SATURATION_LIMIT = 0.5
_REDRAW_SECONDS = 60
_CURES = dict(gates="gate='bounded'", offsets='max_offset=0.75')
# Warnings that the host gives for every sound config.
_ROUTINE = re.compile('prefix is not set|will be deprecated|requires_grad=False|alias of')


def quieten(logger: MMLogger) -> None:
    """Leave the console with warnings and errors; the log file gets everything."""
    for handler in logger.handlers:
        if not isinstance(handler, logging.FileHandler) and handler.level > logging.DEBUG:
            handler.setLevel(max(handler.level, logging.WARNING))
            handler.addFilter(lambda record: not _ROUTINE.search(record.getMessage()))


def tell(runner: Runner, text: str) -> None:
    """Show `text`, and log it."""
    runner.logger.info(text)
    if runner.rank == 0:
        print(text, file=sys.stderr if text.startswith('warning') else sys.stdout, flush=True)


class ConsoleHook(Hook):
    """Runs on the main process only. The runner calls `close` however the run ends."""

    priority = 'LOWEST'

    def __init__(self) -> None:
        self.bar: StatusBar | None = None
        self.score = ''
        self.told: set[str] = set()
        self.drawn_at: float | None = None  # None unless training

    def before_train(self, runner: Runner) -> None:
        tell(runner, f'Training on {runner.device}. The log is {runner.logger.log_file}')
        add_evaluation(runner.log_dir, began=runner.iter)
        self.bar = StatusBar('Step', runner.max_iters, runner.iter)
        self.drawn_at = time.monotonic()

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        logged = runner.message_hub.log_scalars
        if self.bar:
            self.bar.update(
                runner.iter + 1, f'loss {logged["train/loss"].mean(50):.4f}{self.score}'
            )
        for kind, cure in _CURES.items():
            history = logged.get(f'train/saturated_{kind}')
            if history and kind not in self.told and history.current() > SATURATION_LIMIT:
                self.told.add(kind)
                tell(
                    runner,
                    f"warning: at step {runner.iter + 1}, {history.current():.0%} of one block's "
                    f'{kind} are saturated and have stopped learning. Lower the learning rate, or '
                    f'set {cure} on the head if it is not set.',
                )

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        step = runner.iter if runner.is_training else 0
        result = self._record(runner, runner.val_loop.evaluator, metrics, step)
        names = headlines(list(result.scores))
        parts = [f'{name} {format_score(name, result.scores[name])}' for name in names]
        self.score = ''.join(f', {part}' for part in parts[:1])
        tell(runner, f'Validation at step {step}: {", ".join(parts)}')
        if 'warning' in metrics:
            tell(runner, f'warning: {metrics["warning"]}')
        if self.drawn_at is not None and time.monotonic() - self.drawn_at > _REDRAW_SECONDS:
            self._draw(runner)

    def before_test(self, runner: Runner) -> None:
        self.bar = StatusBar('Batch', len(runner.test_dataloader))

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if self.bar:
            self.bar.update(batch_idx + 1)

    def after_test_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self.close(runner)
        result = self._record(runner, runner.test_loop.evaluator, metrics, 0)
        tell(runner, describe_scores({'test': result}))

    def close(self, runner: Runner) -> None:
        if self.bar:
            self.bar.close()
        if self.drawn_at is not None:
            self._draw(runner)
        self.bar = self.drawn_at = None

    def _record(self, runner: Runner, evaluator: Any, metrics: dict, step: int) -> Evaluation:
        matrix: dict[str, Any] = {}
        if getattr(evaluator, 'confusion', None) is not None:
            matrix = dict(classes=list(evaluator.classes), confusion=evaluator.confusion.tolist())
        result = Evaluation.from_metrics('', metrics, **matrix)
        add_evaluation(runner.log_dir, step=step, notes=result.notes, **matrix)
        return result

    def _draw(self, runner: Runner) -> None:
        from mmbanks.drawing.charts import draw_curves

        folder, self.drawn_at = Path(runner.work_dir), time.monotonic()
        try:
            draw_curves({folder.name: read_run(folder)}, folder / 'curves.png')
        except (OSError, ValueError) as error:  # it must not hide why a run has ended
            tell(runner, f'warning: the curves were not drawn: {error}')
