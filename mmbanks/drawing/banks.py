"""A picture of what the banks do to one photo."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

_PANEL = 3.6  # inches along the photo's longer side
_DPI = 100
_MARGIN, _GAP, _HEADING, _TITLE, _SCALE = 0.2, 0.25, 0.7, 0.3, 0.85  # inches
_LEAST_WIDTH = 2.9
_ARROWS = 18  # along the longer side
_INTRODUCTION = (
    'A decoder turns coarse features of this photo into a fine result, one block at a time. The\n'
    'banks are two maps, made once from the whole photo, that steer every block. Each panel below\n'
    'shows one such signal over the photo, with the size of its map and a scale of its own.'
)
_DRAWING = threading.Lock()  # Matplotlib is not thread-safe


@dataclass(frozen=True)
class Row:
    """One kind of map, with a panel for each place that has it.

    Attributes:
        panels: By title. Either (C, h, w) gate factors or (2, G, h, w) offsets, x then y, in the
            photo's pixels.
    """

    heading: str
    explanation: str
    panels: dict[str, np.ndarray]


def banks_picture(photo: np.ndarray, rows: Sequence[Row], title: str) -> np.ndarray:
    """(H, W, 3) RGB: each row's maps over the photo, each with its scale."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    height, width = (max(_PANEL * side / max(photo.shape[:2]), 0.7) for side in photo.shape[:2])
    small = cv2.resize(photo, (int(width * _DPI), int(height * _DPI)), interpolation=cv2.INTER_AREA)
    column = max(width, _LEAST_WIDTH) + _GAP
    row_height = _HEADING + _TITLE + height + _SCALE
    columns = max(4, *(len(row.panels) for row in rows))
    first_top = 0.85 + height
    size = 2 * _MARGIN + columns * column - _GAP, first_top + len(rows) * row_height
    with _DRAWING:
        figure = Figure(size, dpi=_DPI)

        def write(x: float, y: float, text: str, **style: Any) -> None:
            figure.text(x / size[0], 1 - y / size[1], text, va='top', parse_math=False, **style)

        def box(x: float, y: float, tall: float) -> Any:
            return figure.add_axes(
                (x / size[0], 1 - (y + tall) / size[1], width / size[0], tall / size[1])
            )

        write(_MARGIN, 0.15, title, size=15, weight='bold')
        plain = box(_MARGIN, 0.55, height)
        plain.imshow(small, aspect='auto')
        plain.set_axis_off()
        write(_MARGIN + column, 0.55, _INTRODUCTION, size=11, linespacing=1.4)
        for index, row in enumerate(rows):
            top = first_top + index * row_height
            write(_MARGIN, top, row.heading, size=12, weight='bold')
            write(_MARGIN, top + 0.25, row.explanation, size=10)
            for place, (name, values) in enumerate(row.panels.items()):
                left, y = _MARGIN + place * column, top + _HEADING + _TITLE
                write(left, y - 0.22, f'{name}, {values.shape[-1]} x {values.shape[-2]}', size=10)
                _draw_panel(box(left, y, height), box(left, y + height + 0.06, 0.1), small, values)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.array(canvas.buffer_rgba())[..., :3]


def _draw_panel(axes: Any, scale: Any, photo: np.ndarray, values: np.ndarray) -> None:
    height, width = photo.shape[:2]
    place = dict(extent=(0, width, height, 0), aspect='auto')
    axes.imshow(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cmap='gray', vmin=0, vmax=255, **place)
    if values.ndim == 3:
        # In a plain mean, channels that rise would hide those that fall.
        shown = np.abs(values - 1).mean(axis=0)
        label = f'distance from 1 (mean factor {values.mean():.2f})'
        low, high = np.percentile(shown, (1, 99))
        colours = dict(cmap='magma', vmin=low, vmax=max(high, low + 0.001))
    else:
        shown, label = np.hypot(*values).mean(axis=0), "length in the photo's pixels"
        colours = dict(cmap='viridis', vmin=0, vmax=max(float(np.percentile(shown, 99)), 0.01))
        _draw_arrows(axes, values.mean(axis=1), height, width)
    image = axes.imshow(shown, alpha=0.7, interpolation='nearest', **colours, **place)
    axes.set_axis_off()
    axes.figure.colorbar(image, cax=scale, orientation='horizontal').set_label(label, size=8)
    scale.tick_params(labelsize=8)
    scale.locator_params(axis='x', nbins=5)


def _draw_arrows(axes: Any, offsets: np.ndarray, height: int, width: int) -> None:
    """An arrow for the longest of the (2, h, w) offsets in each cell, as thin edges matter most."""
    rows, columns = offsets.shape[1:]
    step = -(-max(rows, columns) // _ARROWS)
    lengths, places = np.hypot(*offsets), []
    for top in range(0, rows, step):
        for left in range(0, columns, step):
            cell = lengths[top : top + step, left : left + step]
            places.append(np.add((top, left), np.unravel_index(cell.argmax(), cell.shape)))
    y, x = np.transpose(places)
    if (longest := np.percentile(lengths[y, x], 95)) > 0:
        arrows = offsets[:, y, x] / np.maximum(lengths[y, x], longest)
        centres = (x + 0.5) * width / columns, (y + 0.5) * height / rows
        style = dict(color='white', width=0.004, minlength=0, zorder=3)
        cell_size = max(height, width) / _ARROWS
        axes.quiver(*centres, *arrows * cell_size, angles='xy', scale_units='xy', scale=1, **style)
