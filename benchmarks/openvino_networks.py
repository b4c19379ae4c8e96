"""The networks alone on OpenVINO: the default model's exports against the peer at a fixed size."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from contenders import peer_model
from harness import Turn, parse_shape, print_table, race
from inference import ours

from mmbanks.inference.int8 import FEWEST_PHOTOS
from mmbanks.inference.onnx_runtimes import import_openvino
from mmbanks.scenes import write_scenes
from mmbanks.weights import zoo


def peer(shape: tuple[int, ...], turn: Turn) -> None:
    import torch

    openvino = import_openvino()
    images = torch.randn(shape[0], 3, *shape[1:])
    graph = torch.export.export(peer_model().eval(), (images,))
    model = openvino.convert_model(graph)
    model.reshape(list(images.shape))
    compiled = openvino.compile_model(model, 'CPU')
    while True:
        turn()
        compiled(np.asarray(images))


def main() -> None:
    from mmbanks.inference.export import export

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('shapes', nargs='*', default=['252x336', '518x518'], metavar='HxW')
    parser.add_argument('--rounds', type=int, default=25)
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        any_size = export(zoo.DEFAULT, folder / 'any.onnx')
        for text in args.shapes:
            sides = parse_shape(text)
            write_scenes(folder / text, range(FEWEST_PHOTOS), *sides)
            fixed = partial(export, zoo.DEFAULT, shape=sides)
            paths = {
                'Any size': any_size,
                'Fixed': fixed(folder / 'fixed.onnx'),
                'Fixed, int8': fixed(folder / 'int8.onnx', int8=folder / text / 'images'),
            }
            contenders = {'Peer': partial(peer, (1, *sides))} | {
                title: partial(ours, (1, *sides), path, True) for title, path in paths.items()
            }
            theirs, *own = (t.milliseconds for t in race(contenders, args.rounds).values())
            rows.append([text, f'{theirs:.0f}', *(f'{t:.0f} ({theirs / t:.2f}x)' for t in own)])
    print_table(['ms', *contenders], rows)


if __name__ == '__main__':
    main()
