"""Print the parameters and GFLOPs of configs."""

import argparse
from pathlib import Path

from mmbanks.cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('configs', nargs='+', metavar='CONFIG')
    parser.add_argument(
        '--size', type=positive, default=518, help="the image's side (default: 518)"
    )


def run(args: argparse.Namespace) -> None:
    from prettytable import PrettyTable

    from mmbanks.engine.configs import read_config
    from mmbanks.engine.footprint import footprint

    table = PrettyTable(['Config', 'M parameters', 'with unused unit', 'GFLOPs', 'with attention'])
    for path in args.configs:
        parameters, unused, flops, attention = footprint(read_config(path), args.size)
        figures = (
            parameters / 1e6,
            (parameters + unused) / 1e6,
            flops / 1e9,
            (flops + attention) / 1e9,
        )
        table.add_row([Path(path).stem, *(f'{figure:.2f}' for figure in figures)])
    print(table)
    print(f'GFLOPs are 2 x multiply-adds for one {args.size}x{args.size} image.')
