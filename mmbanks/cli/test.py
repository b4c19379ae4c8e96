"""Score a checkpoint on a config's test set."""

import argparse

from mmbanks.cli.options import add_runner_options, add_size_option, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_options(parser)
    parser.add_argument('checkpoint', help='a checkpoint, a zoo name or Depth Anything V2')
    add_size_option(parser)
    parser.add_argument('--out', metavar='DIR', help='save the predictions')
    parser.add_argument('--show', action='store_true', help='show pictures in a window')
    parser.add_argument(
        '--show-dir', metavar='DIR', help='save pictures, under DIR/vis_data/vis_image'
    )
    parser.add_argument('--wait-time', type=float, default=2, help='seconds to show each picture')
    parser.add_argument(
        '--tta', action='store_true', help='test-time augmentation, for segmentation'
    )


def run(args: argparse.Namespace) -> None:
    run_job('test', args, 'checkpoint', 'size', 'out', 'show', 'show_dir', 'wait_time', 'tta')
