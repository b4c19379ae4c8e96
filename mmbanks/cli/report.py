"""Set runs side by side: their curves, their scores and, for classes, what each confuses."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('runs', nargs='+', metavar='RUN', help='the work folder of a run')
    parser.add_argument(
        '-o', '--out', default='report', metavar='DIR', help='for the pictures (default: report)'
    )


def run(args: argparse.Namespace) -> None:
    from mmbanks.drawing.report import write_report

    print(write_report(args.runs, args.out))
