"""The networks alone on OpenVINO: our export against the peer's, converted at a fixed size."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from contenders import peer_model, save_untrained
from harness import Turn, parse_shape, print_table, race
from inference import ours

from mmbanks.inference.onnx_runtimes import import_openvino


def peer(shape: tuple[int, ...], turn: Turn) -> None:
    import torch

    openvino = import_openvino()
    images = torch.randn(shape[0], 3, *shape[1:])
    model = openvino.convert_model(
        peer_model().eval(), example_input=images, input=list(images.shape)
    )
    compiled = openvino.compile_model(model, 'CPU')
    while True:
        turn()
        compiled(np.asarray(images))


def main() -> None:
    from mmbanks.inference.export import export

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('shapes', nargs='*', default=['1x252x336', '1x518x518'], metavar='NxHxW')
    parser.add_argument('--rounds', type=int, default=15)
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'bank.onnx')
        export(save_untrained('bank', path.with_suffix('.pth')), path)
        for text in args.shapes:
            shape = parse_shape(text)
            contenders = {'Peer': partial(peer, shape), 'Banked': partial(ours, shape, path, True)}
            theirs, own = (t.milliseconds for t in race(contenders, args.rounds).values())
            rows.append([text, f'{theirs:.0f}', f'{own:.0f}', f'{theirs / own:.2f}x'])
    print_table(['ms', *contenders, 'vs peer'], rows)


if __name__ == '__main__':
    main()
