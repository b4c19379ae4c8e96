"""Train a model from a config."""

import argparse

from mmbanks.cli.options import add_runner_options, runner_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_options(parser)
    parser.add_argument(
        '--resume', action='store_true', help="continue from the work folder's latest checkpoint"
    )
    parser.add_argument('--amp', action='store_true', help='run the whole model in mixed precision')


def run(args: argparse.Namespace) -> None:
    cfg = runner_config(args)
    from mmbanks.engine.configs import use_amp
    from mmbanks.engine.runner import BankRunner, leave_process_group

    cfg.resume = args.resume or cfg.get('resume', False)
    if args.amp:
        use_amp(cfg)
    BankRunner.from_cfg(cfg).train()
    leave_process_group()
