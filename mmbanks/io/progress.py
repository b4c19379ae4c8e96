"""A progress bar on terminals, and nothing elsewhere."""

from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.markup import escape

T = TypeVar('T')


def track(items: Iterable[T], title: str, total: int | None) -> Iterable[T]:
    console = Console(stderr=True)
    hidden = not console.is_terminal or total == 0
    return progress.track(items, escape(title), total, console=console, disable=hidden)
