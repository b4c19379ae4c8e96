"""Times contenders in turn, each in a process of its own.

Separate processes give each its own peak memory and allocator. Taking turns spreads any drift of
the machine over all of them.
"""

import argparse
import multiprocessing
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from prettytable import PrettyTable, TableStyle

ROOT = Path(__file__).resolve().parent.parent
WARM_UP = 2

# A contender calls its argument before each step. That waits for its turn, and exits at the end.
Turn = Callable[[], None]


class Timing(NamedTuple):
    milliseconds: float
    peak_mb: float


def take_turns(
    steps: Sequence[Callable[[], object]], rounds: int, warm_up: int = WARM_UP
) -> list[float]:
    """The median milliseconds of each step."""
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(warm_up + rounds):
        for step, record in zip(steps, times, strict=True):
            time.sleep(0.03)  # lets the last step's threads stop spinning
            start = time.perf_counter()
            step()
            record.append(1e3 * (time.perf_counter() - start))
    return [statistics.median(record[warm_up:]) for record in times]


def _serve(contender: Callable[[Turn], None], pipe: Connection) -> None:
    import torch

    def turn() -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_allocated() / 1e6
        else:
            peak = (
                int(re.findall(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[0]) / 1e3
            )
        pipe.send(peak)
        if not pipe.recv():
            sys.exit()

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    contender(turn)


def race(contenders: dict[str, Callable[[Turn], None]], rounds: int) -> dict[str, Timing]:
    """The median step time and the peak memory of each contender."""
    context = multiprocessing.get_context('spawn')
    pipes, processes = {}, []
    for name, contender in contenders.items():
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=_serve, args=(contender, theirs)))
        processes[-1].start()
        theirs.close()
    peaks = {}

    def step(name: str) -> None:
        pipes[name].send(True)
        peaks[name] = pipes[name].recv()

    try:
        peaks.update({name: pipe.recv() for name, pipe in pipes.items()})
        times = take_turns([partial(step, name) for name in pipes], rounds)
    finally:  # if one has failed, the others would wait for ever
        for pipe, process in zip(pipes.values(), processes, strict=True):
            with suppress(ConnectionError):
                pipe.send(False)
            process.join()
    return {name: Timing(ms, peaks[name]) for name, ms in zip(pipes, times, strict=True)}


def add_data_root(parser: argparse.ArgumentParser, holds: str = 'NYU') -> None:
    parser.add_argument('--data-root', type=Path, required=True, help=holds)


def parse_shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split('x')))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    import torch

    table = PrettyTable(header)
    table.set_style(TableStyle.MARKDOWN)
    table.add_rows(rows)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else platform.machine()
    print(f'{table}\n\n{device}, {torch.get_num_threads()} threads, torch {torch.__version__}')
