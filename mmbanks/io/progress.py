"""Progress bars."""

import sys
import time
from collections import deque
from collections.abc import Iterable
from datetime import timedelta

from rich import progress
from rich.console import Console
from rich.markup import escape


def track[T](items: Iterable[T], title: str, total: int | None) -> Iterable[T]:
    """Shows a bar on terminals, and nothing elsewhere."""
    console = Console(stderr=True)
    hidden = not console.is_terminal or total == 0
    return progress.track(items, escape(title), total, console=console, disable=hidden)


class StatusBar:
    """A bar with the time left and a status. Off a terminal it prints a line now and then.

    Args:
        done: Steps that an earlier start has taken.
    """

    LINE_SECONDS = 30
    RECENT = 100  # updates that set the pace, since steps speed up while a cache fills

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.title, self.total = title, total
        self.printed = time.monotonic()
        self.recent = deque([(self.printed, done)], self.RECENT)
        console = Console(stderr=True)
        self.is_drawn = console.is_terminal
        self.bar = progress.Progress(
            progress.BarColumn(20),
            progress.TextColumn('{task.description}', markup=False),
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=2,
        )
        self.task = self.bar.add_task(title, total=total, completed=done)
        if self.is_drawn:
            self.bar.start()

    def update(self, done: int, status: str = '') -> None:
        now = time.monotonic()
        then, done_then = self.recent[0]
        self.recent.append((now, done))
        left = (now - then) / max(done - done_then, 1) * (self.total - done)
        text = f'{self.title} {done}/{self.total}, {timedelta(seconds=round(left))} left'
        text += f', {status}' if status else ''
        self.bar.update(self.task, completed=done, description=text)
        if not self.is_drawn and now - self.printed > self.LINE_SECONDS:
            self.printed = now
            print(text, flush=True)

    def close(self) -> None:
        if self.is_drawn:
            self.bar.stop()
