"""Turns the rows of results into tables of differences with their intervals."""

import statistics
from collections.abc import Sequence

from scipy import stats
from variants import BASELINE, FULL, VARIANTS

# Score: its heading and decimals.
COLUMNS = dict(
    depth=dict(
        d1=('δ1', 3),
        abs_rel=('AbsRel', 3),
        edge_f1=('Edge F1, NYU', 3),
        exact_edge_f1=('Edge F1, exact', 3),
    ),
    classes=dict(mIoU=('mIoU', 1)),
)
# Each variant is compared with the baseline, and with the variant that lacks only its last part.
BEFORE = {'feature': 'dpt-bare', 'feature-up': 'feature', 'banks': 'feature-up', FULL: 'photo'}
PAIRS = [
    (name, other)
    for name in VARIANTS
    for other in (BASELINE, BEFORE.get(name))
    if other not in (name, None)
]


def difference(ours: Sequence[float], theirs: Sequence[float], decimals: int) -> str:
    """With Welch's 95% interval over seeds."""
    low, high = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    text = f'{(low + high) / 2:+.{decimals}f} ± {(high - low) / 2:.{decimals}f}'
    return text if low > 0 or high < 0 else f'{text}, not resolved'


def table(rows: list[dict], task: str, budget: str) -> str:
    def values(name: str, score: str) -> list[float]:
        wanted = task, budget, name
        return [r[score] for r in rows if (r['task'], r['budget'], r['variant']) == wanted]

    columns = COLUMNS[task]
    if budget == 'time':
        columns = dict(steps=('Steps', 0)) | columns
    lines = [['Variant', 'Against', *(heading for heading, _ in columns.values())]]
    lines.append(['---'] * len(lines[0]))
    present = {row['variant'] for row in rows}
    for name, other in [(BASELINE, None), *filter(present.issuperset, PAIRS)]:
        cells = [
            f'{statistics.mean(values(name, score)):.{decimals}f}'
            + (
                f' ({difference(values(name, score), values(other, score), decimals)})'
                if other and score != 'steps'
                else ''
            )
            for score, (_, decimals) in columns.items()
        ]
        lines.append([f'`{name}`', f'`{other}`' if other else '', *cells])
    return ''.join(f'| {" | ".join(line)} |\n' for line in lines)
