"""File to file, from a cold start: `mmbanks predict` against transformers' pipeline."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from contenders import peer_model, peer_precisions
from harness import ROOT, print_table, take_turns
from transformers import DPTImageProcessor

from mmbanks.inference.export import export
from mmbanks.scenes import render_scene
from mmbanks.weights import zoo


def write_inputs(folder: Path) -> dict[str, Path]:
    scene = render_scene(0, 480, 640)[0]
    (folder / 'photos').mkdir()
    video = cv2.VideoWriter(
        str(folder / 'clip.mp4'), cv2.VideoWriter.fourcc(*'mp4v'), 25, (640, 480)
    )
    for index in range(100):
        frame = np.roll(scene, 6 * index, axis=1)
        cv2.imwrite(str(folder / 'photos' / f'{index}.jpg'), frame)
        if index < 50:
            video.write(frame)
    video.release()
    cv2.imwrite(str(folder / 'large.jpg'), cv2.resize(scene, (5656, 4242)))
    return {
        'One photo': folder / 'photos' / '0.jpg',
        '100 photos': folder / 'photos',
        '24 megapixels': folder / 'large.jpg',
        'Video, 50 frames': folder / 'clip.mp4',
    }


def save_peer(folder: Path, size: int) -> Path:
    """With these settings, a 4:3 photo reaches the network at the same size as ours."""
    peer_model().save_pretrained(folder)
    sides = dict(height=size, width=round(size * 4 / 3 / 14) * 14)
    DPTImageProcessor(size=sides, keep_aspect_ratio=False, ensure_multiple_of=14).save_pretrained(
        folder
    )
    return folder


def run(command: list[object], outputs: Path) -> None:
    out = tempfile.mkdtemp(dir=outputs)
    subprocess.run([sys.executable, *map(str, command), out], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--size', type=int, default=252, help="short side of the network's input")
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument('--only', help='one row, by its name')
    args = parser.parse_args()
    rows, precisions = [], peer_precisions()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer = [ROOT / 'benchmarks' / 'peer_pipeline.py', save_peer(folder / 'peer', args.size)]
        export(zoo.DEFAULT, folder / 'ours.onnx')
        for title, source in write_inputs(folder).items():
            if args.only not in (None, title):
                continue
            ours = ['-m', 'mmbanks', 'predict', source, '--size', args.size]
            commands = (
                *([*peer, precision, source] for precision in precisions),
                [*ours, '--model', zoo.DEFAULT, '-o'],
                [*ours, '--model', folder / 'ours.onnx', '-o'],
            )
            steps = [partial(run, command, folder) for command in commands]
            *theirs, plain, exported = (ms / 1e3 for ms in take_turns(steps, args.rounds, 0))
            cells = (f'{t:.1f} ({theirs[-1] / t:.1f}x)' for t in (plain, exported))
            rows.append([title, *(f'{t:.1f}' for t in theirs), *cells])
    header = *(f'Peer, {name}' for name in precisions), 'Ours', 'Ours on OpenVINO'
    print_table([f'Seconds at size {args.size}', *header], rows)


if __name__ == '__main__':
    main()
