"""What int8 costs the zoo's small depth models on OpenVINO, fitted to NYU's training frames."""

import argparse
import tempfile
from pathlib import Path

from harness import add_data_root, print_table
from scoring import score

import mmbanks
from mmbanks.datasets.folder import FolderDataset
from mmbanks.datasets.nyu import NYUv2Dataset
from mmbanks.weights import zoo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_root(parser, 'holds nyu/ and edges/')
    root = parser.parse_args().data_root
    trials = {
        zoo.DEFAULT: (FolderDataset(root / 'edges', unit='mm', split='all'), dict(align='inverse')),
        zoo.METRIC: (NYUv2Dataset(root / 'nyu', split='test'), dict(crop='eigen')),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (dataset, protocol) in trials.items():
            for form, photos in (('Plain', None), ('int8', root / 'nyu/images/train')):
                path = mmbanks.export(name, Path(folder, 'model.onnx'), int8=photos)
                run = mmbanks.load(path, runtime='openvino')
                found = score(
                    lambda photo, run=run: run(photo).depth, run.kind, dataset, **protocol
                )
                rows.append(
                    [name, form, *(f'{found[k]:.4f}' for k in ('d1', 'abs_rel', 'edge_f1'))]
                )
    print_table(['Model', 'Export', 'δ1', 'AbsRel', 'Edge F1'], rows)


if __name__ == '__main__':
    main()
