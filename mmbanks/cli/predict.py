"""Predict depth or classes for photos, folders and videos."""

import argparse

from mmbanks.cli.options import add_model_options
from mmbanks.weights import zoo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('inputs', nargs='+', metavar='INPUT', help='photos, folders or videos')
    parser.add_argument('-o', '--out', required=True, metavar='DIR', help='the output folder')
    parser.add_argument(
        '--model',
        default=zoo.DEFAULT,
        metavar='NAME_OR_FILE',
        help=f'{", ".join(zoo.NAMES)}, a checkpoint, an export, or Depth Anything by hub id '
        '(default: %(default)s)',
    )
    parser.add_argument(
        '--save',
        type=lambda text: [name.strip() for name in text.split(',')],
        metavar='FORMATS',
        help='from color,npy,mm,png16,ply for depth (default: color,npy), mask,overlay for '
        'classes, and banks for a picture of the gates and offsets',
    )
    camera = parser.add_mutually_exclusive_group()
    camera.add_argument(
        '--fov', type=float, metavar='DEGREES', help='horizontal field of view, for ply'
    )
    camera.add_argument(
        '--intrinsics',
        type=float,
        nargs=4,
        metavar=('FX', 'FY', 'CX', 'CY'),
        help='in pixels, for ply',
    )
    parser.add_argument('--runtime', choices=['onnxruntime', 'openvino'], help='for an export')
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmbanks.allocator import keep_freed_memory
    from mmbanks.imports import import_torch_for_good
    from mmbanks.inference.point_cloud import Camera
    from mmbanks.inference.predict_job import find_inputs, predict_all
    from mmbanks.inference.predictor import is_export, load_predictor

    files = find_inputs(args.inputs, args.out)
    camera = Camera(args.intrinsics, args.fov) if 'ply' in (args.save or ()) else None
    if not is_export(args.model):
        import_torch_for_good()
    predictor = load_predictor(args.model, args.size, args.device, args.precision, args.runtime)
    predictor.batch_size = args.batch_size or predictor.batch_size
    keep_freed_memory()
    predict_all(predictor, files, args.out, args.save, camera)
    print(
        f'Wrote {predictor.kind.replace("_", " ")} for {len(files)} input(s) to {args.out} '
        f'({predictor.made_by["model"]} at size {predictor.size})'
    )
