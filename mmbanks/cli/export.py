"""Write a model as one ONNX file, or as small safetensors to publish."""

import argparse
from pathlib import Path

import mmbanks
from mmbanks.cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('model', metavar='MODEL', help='a zoo name, a checkpoint or Depth Anything')
    parser.add_argument(
        '-o', '--out', required=True, type=Path, metavar='FILE', help='.onnx or .safetensors'
    )
    parser.add_argument(
        '--shape',
        type=positive,
        nargs=2,
        metavar=('H', 'W'),
        help='fix the input of an .onnx, which runs faster',
    )
    parser.add_argument(
        '--int8',
        metavar='PHOTOS',
        help='compute an .onnx in 8 bits, fitted to this folder of photos',
    )


def run(args: argparse.Namespace) -> None:
    path = mmbanks.export(args.model, args.out, shape=args.shape, int8=args.int8)
    proof = ' It matches PyTorch.' if path.suffix == '.onnx' else ''
    if args.int8:
        proof = ' It passed the check on held-out photos.'
    print(f'Wrote {path} ({path.stat().st_size / 1e6:.1f} MB).{proof}')
