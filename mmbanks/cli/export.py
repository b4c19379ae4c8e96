"""Write a model as one ONNX file, or as small safetensors to publish."""

import argparse
from pathlib import Path

from mmbanks.errors import InputError, check_choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'model', metavar='MODEL', help='a zoo name, a checkpoint or Depth Anything V2'
    )
    parser.add_argument(
        '-o', '--out', required=True, type=Path, metavar='FILE', help='.onnx or .safetensors'
    )


def run(args: argparse.Namespace) -> None:
    check_choice('The suffix of -o', args.out.suffix, ('.onnx', '.safetensors'))
    if args.out.resolve() == Path(args.model).resolve():
        raise InputError(f'{args.out} is the model itself. Choose another -o.')
    from mmbanks.inference.export import export
    from mmbanks.models.publishing import publish

    if args.out.suffix == '.onnx':
        error = export(args.model, args.out)
        print(
            f'Wrote {args.out}. At two other sizes it differs from PyTorch by {error:.1e} at most.'
        )
    else:
        publish(args.model, args.out)
        print(f'Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB).')
