"""Draws predicted edges on generated rooms, which unlike the datasets' photos may be published."""

from pathlib import Path

import numpy as np
from scoring import ROOM_SEEDS

import mmbanks
from mmbanks.core.kinds import METRES
from mmbanks.core.pictures import captioned, depth_picture, value_range
from mmbanks.datasets.scenes import render_scene
from mmbanks.inference.writers import write_picture

_WINDOW = np.s_[200:440, 200:440]


def draw_close_ups(checkpoints: dict[str, Path], path: Path) -> None:
    """The first three test rooms. Each prediction is scaled to the truth's median."""
    predictors = {
        name + ', sharpened' * sharpen: mmbanks.load(checkpoints[name], sharpen=sharpen)
        for sharpen in (False, True)
        for name in ('baseline', 'banks')
    }
    rows = []
    for seed in ROOM_SEEDS['rooms'][:3]:
        photo, truth, _ = render_scene(seed, 480, 640)
        depths = {'truth': truth} | {name: run(photo).depth for name, run in predictors.items()}
        span, median = value_range(truth[_WINDOW]), np.median(truth[_WINDOW])
        panels = [captioned(photo[_WINDOW], 'image')]
        for name, depth in depths.items():
            aligned = depth[_WINDOW] * median / np.median(depth[_WINDOW])
            panels.append(captioned(depth_picture(aligned, METRES, span), name))
        rows.append(np.hstack(panels))
    write_picture(path, np.vstack(rows))
