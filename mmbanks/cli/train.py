"""Train a model from a config."""

import argparse

from mmbanks.cli.options import add_runner_options, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_options(parser)
    parser.add_argument(
        '--resume', action='store_true', help="continue from the work folder's latest checkpoint"
    )
    parser.add_argument('--amp', action='store_true', help='run the whole model in mixed precision')


def run(args: argparse.Namespace) -> None:
    run_job('train', args, 'resume', 'amp')
