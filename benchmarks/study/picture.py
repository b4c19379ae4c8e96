"""Draws the variants' depth on generated rooms, which unlike the datasets' may be published."""

from pathlib import Path

import numpy as np

import mmbanks
from mmbanks.drawing.pictures import captioned, depth_picture, value_range
from mmbanks.inference.writers import write_picture
from mmbanks.kinds import METRES
from mmbanks.scenes import render_scene


def draw_comparison(checkpoints: dict[str, Path], path: Path) -> None:
    """Each prediction is scaled to the truth's median."""
    predictors = {name: mmbanks.load(checkpoint) for name, checkpoint in checkpoints.items()}
    rows = []
    for seed in range(2):
        photo, truth, _ = render_scene(seed, 288, 384)
        depths = {'truth': truth} | {name: run(photo).depth for name, run in predictors.items()}
        panels = [captioned(photo, 'image')]
        for name, depth in depths.items():
            scaled = depth * np.median(truth) / np.median(depth)
            panels.append(captioned(depth_picture(scaled, METRES, value_range(truth)), name))
        rows.append(np.hstack(panels))
    write_picture(path, np.vstack(rows))
