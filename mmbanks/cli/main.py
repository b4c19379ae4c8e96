"""The `mmbanks` command."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mmbanks import __version__
from mmbanks.cli import (
    check,
    configs,
    export,
    footprint,
    init,
    label,
    predict,
    render,
    report,
    test,
    train,
)
from mmbanks.errors import InputError

COMMANDS = (predict, init, train, test, report, check, label, export, render, footprint, configs)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser('mmbanks', description='Depth and segmentation with banks.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition('.')[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Python's default ends the process without running `finally`, which leaves partial files."""
    if threading.current_thread() is not threading.main_thread():  # only it may set a handler
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    try:
        with _exit_on_sigterm():
            args.run(args)
    except (InputError, OSError) as error:
        # A data-loading worker sends its error back with its traceback in front.
        message = str(error).rpartition(f'{InputError.__module__}.{InputError.__name__}: ')[2]
        sys.exit(f'error: {message.strip()}')
    except KeyboardInterrupt:
        sys.exit(130)
