"""Draws accuracy against cost."""

from pathlib import Path

from matplotlib.figure import Figure
from results import Results
from variants import CURVES, VARIANTS

_COLOURS = {
    'baseline': 'black',
    'feature': 'tab:purple',
    'feature-up': 'tab:green',
    'banks': 'tab:red',
    'light-baseline': 'tab:gray',
    'light-banks': 'tab:blue',
}
_TIME = 'ms per 480x640 photo'


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc='outside upper center', ncols=6)
    figure.savefig(path, dpi=90)


def draw_costs(results: Results, path: Path) -> None:
    figure = Figure((10, 3.8), layout='constrained')
    costs = ('parameters', 1e-6, 'Million parameters'), ('ms', 1, _TIME)
    for axes, (cost, scale, label) in zip(figure.subplots(1, 2), costs, strict=True):
        for variant, colour in _COLOURS.items():
            mean, spread = results.figure(variant, 'test_d1')
            x = scale * results.figure(variant, cost).mean
            axes.errorbar(x, mean, spread, fmt='o', color=colour, capsize=3, label=variant)
        axes.set(xlabel=label, ylabel='δ1 on NYU, ± one deviation')
    _save(figure, path)


def draw_curves(results: Results, path: Path) -> None:
    """Every curve is sharpened, since that helps with and without banks."""
    figure = Figure((12, 3.8), layout='constrained')
    scores = {
        'test_d1': 'δ1 on NYU',
        'hypersim_boundary_f1': 'Boundary F1 on Hypersim',
        'rooms_boundary_f1': 'Boundary F1 on generated rooms',
    }
    for axes, (score, label) in zip(figure.subplots(1, 3), scores.items(), strict=True):
        for curve in CURVES:
            runs = sorted((v.size, n) for n, v in VARIANTS.items() if n.split('@')[0] == curve)
            x, y = (
                [results.figure(name, column, sharpen=True).mean for _, name in runs]
                for column in ('ms', score)
            )
            axes.plot(x, y, 'o-', color=_COLOURS[curve], label=f'{curve}, sharpened')
            if curve == CURVES[-1]:
                for (size, _), *point in zip(runs, x, y, strict=True):
                    axes.annotate(str(size), point, (4, -12), textcoords='offset points')
        axes.set(xlabel=_TIME, ylabel=label)
    _save(figure, path)
