"""Curves of runs, and confusion matrices."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mmbanks.io.files import StrPath, atomic_path
from mmbanks.io.run_records import Evaluation, Run
from mmbanks.io.scores import direction, headlines

_TRAINING = {
    'loss': 'Training loss',
    'lr': 'Learning rate',
    'saturated_gates': 'Share of gates that are stuck',
    'saturated_offsets': 'Share of offsets that are stuck',
}
_BETTER = {'greater': ' (higher is better)', 'less': ' (lower is better)', None: ''}
_NUMBERED_CLASSES = 20  # with more, the cells have no room for numbers


@contextmanager
def _panels(path: StrPath, count: int, inches: tuple[float, float]) -> Iterator[list[Axes]]:
    columns = 2 if count == 4 else min(count, 3 if count < 7 else 4)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context({'text.parse_math': False}):  # names may hold a $
        figure = Figure((columns * inches[0], rows * inches[1]), layout='constrained')
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        with atomic_path(path) as partial:
            figure.savefig(partial, dpi=100)


def draw_curves(runs: Mapping[str, Run], path: StrPath) -> bool:
    """Write one panel for each curve, with a line for each run. False if there is no curve."""
    scores = list(dict.fromkeys(name for run in runs.values() for name in run.validation))
    panels = {
        f'Validation {name}{_BETTER[direction(name)]}': [
            r.validation.get(name) for r in runs.values()
        ]
        for name in headlines(scores)
    }
    for name, title in _TRAINING.items():
        # The host's `lr` is that of the first layer, which may be a share of `base_lr`.
        lines = [r.training.get(f'base_{name}') or r.training.get(name) for r in runs.values()]
        if any(lines):
            panels[title] = lines
    if not panels:
        return False
    styles: list[dict] = [
        dict(color=f'C{i % 10}', linestyle=('-', '--', ':')[i // 10 % 3]) for i in range(len(runs))
    ]
    with _panels(path, len(panels), (4.2, 3)) as axes:
        for axis, (title, lines) in zip(axes, panels.items(), strict=True):
            for series, style in zip(lines, styles, strict=True):
                if series:
                    marker = 'o' if len(series) < 25 else ''
                    axis.plot(list(series), list(series.values()), marker=marker, ms=4, **style)
            axis.set_title(title, fontsize=11)
            axis.set(xlabel='Step', xlim=(0, None))
            axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            if title.startswith('Share'):
                axis.set_ylim(-0.03, 1.03)
            axis.grid(alpha=0.3)
        keys = [Line2D([], [], **style) for style in styles]
        axes[0].figure.legend(keys, list(runs), loc='outside upper center', ncols=3, frameon=False)
    return True


def draw_confusions(evaluations: Mapping[str, Evaluation], path: StrPath) -> None:
    """Write a matrix for each: the share of a true class's pixels that went to each class."""
    side = max(5.0, 2.5 + 0.17 * max(len(one.classes) for one in evaluations.values()))
    with _panels(path, len(evaluations), (side + 1, side)) as axes:
        for axis, (title, evaluation) in zip(axes, evaluations.items(), strict=True):
            counts, names = np.array(evaluation.confusion), evaluation.classes
            with np.errstate(invalid='ignore'):
                shares = 100 * counts / counts.sum(1, keepdims=True)
            colours = matplotlib.colormaps['Blues'].with_extremes(bad='0.85')
            picture = axis.imshow(shares, cmap=colours, vmin=0, vmax=100)
            axis.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
            axis.set_yticks(range(len(names)), names, fontsize=8)
            axis.set_title(textwrap.fill(title, 45), fontsize=11)
            axis.set(xlabel='Predicted class', ylabel='True class (grey if it has no pixel)')
            axis.figure.colorbar(picture, ax=axis, shrink=0.7, label='% of the true class')
            for row, column in (
                np.argwhere(shares >= 0.5) if len(names) <= _NUMBERED_CLASSES else ()
            ):
                share = shares[row, column]
                ink = 'white' if share > 55 else 'black'
                axis.text(column, row, f'{share:.0f}', ha='center', va='center', size=7, color=ink)
