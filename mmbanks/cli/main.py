"""The `mmbanks` command."""

import argparse
import sys
from collections.abc import Sequence

from mmbanks import __version__
from mmbanks.cli import check, configs, export, footprint, label, predict, test, train
from mmbanks.errors import InputError

COMMANDS = (predict, train, test, check, label, export, footprint, configs)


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


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        # A data-loading worker sends its error back with its traceback in front.
        message = str(error).rpartition(f'{InputError.__module__}.{InputError.__name__}: ')[2]
        sys.exit(f'error: {message.strip()}')
    except KeyboardInterrupt:
        sys.exit(130)
