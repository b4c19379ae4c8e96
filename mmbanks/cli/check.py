"""Read a config's data: report counts and ranges, name bad files, draw a contact sheet."""

import argparse
from pathlib import Path

from mmbanks.cli.options import add_config_options, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument(
        '-o',
        '--out',
        metavar='DIR',
        help="for the contact sheet (default: the config's work folder)",
    )
    parser.add_argument(
        '--limit', type=positive, metavar='N', help='read only N samples of each set'
    )


def run(args: argparse.Namespace) -> None:
    from mmbanks.engine.config_check import check_config
    from mmbanks.engine.configs import read_config
    from mmbanks.engine.data_check import check_data

    cfg = read_config(args.config, args.cfg_options, args.data_root)
    check_config(cfg)
    check_data(cfg, Path(args.out or cfg.work_dir, 'contact_sheet.jpg'), args.limit)
