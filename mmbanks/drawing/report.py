"""Sets runs side by side, as tables and pictures."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from prettytable import PrettyTable

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, atomic_path
from mmbanks.io.run_records import Evaluation, Run, read_run
from mmbanks.io.scores import format_score


def write_report(work_dirs: Sequence[StrPath], out: StrPath) -> str:
    """Write curves.png, scores.txt and, for classes, confusion.png. Returns the text to show."""
    from mmbanks.drawing.charts import draw_confusions, draw_curves  # matplotlib is slow to import

    runs = _read_runs(work_dirs)
    evaluations = {f'{name}, {one.title}': one for name, r in runs.items() for one in r.evaluations}
    with_classes = {title: one for title, one in evaluations.items() if one.confusion}
    scores, curves, confusion = (
        Path(out, n) for n in ('scores.txt', 'curves.png', 'confusion.png')
    )
    text = describe_scores(evaluations) if evaluations else 'No run has been scored yet.'
    with atomic_path(scores) as partial:
        partial.write_text(text + '\n', 'utf-8')
    if not draw_curves(runs, curves):
        curves.unlink(missing_ok=True)  # of an earlier report
    if with_classes:
        draw_confusions(with_classes, confusion)
    else:
        confusion.unlink(missing_ok=True)
    written = ', '.join(str(path) for path in (scores, curves, confusion) if path.exists())
    return f'{text}\nWrote {written}.'


def describe_scores(evaluations: Mapping[str, Evaluation]) -> str:
    """Tables with a column for each evaluation, then the notes that belong beside them."""
    columns = {
        title: {name: format_score(name, value) for name, value in one.scores.items()}
        for title, one in evaluations.items()
    }
    by_class = {title: _class_scores(one) for title, one in evaluations.items() if one.confusion}
    parts = [_table('Class: IoU / accuracy', by_class)] if by_class else []
    parts.append(_table('Score', columns))
    for title, one in evaluations.items():
        parts += [f'{title}: {note}' if len(evaluations) > 1 else note for note in one.notes]
    return '\n'.join(parts)


def _read_runs(work_dirs: Sequence[StrPath]) -> dict[str, Run]:
    paths = list(dict.fromkeys(os.path.abspath(folder) for folder in work_dirs))
    names = [os.path.basename(path) for path in paths]
    if len(set(names)) < len(names):
        names = [os.path.relpath(path, os.path.commonpath(paths)) for path in paths]
    runs = {}
    for name, path in zip(names, paths, strict=True):
        with reading(path, 'the work folder'):
            runs[name] = run = read_run(path)
        if not (run.training or run.evaluations):
            raise InputError(
                f'{path} holds no record of a training or test. Give the work folder of one, '
                'such as work_dirs/CONFIG.'
            )
    return runs


def _class_scores(evaluation: Evaluation) -> dict[str, str]:
    counts = np.array(evaluation.confusion)
    right, true, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)
    with np.errstate(invalid='ignore'):
        pairs = 100 * np.stack([right / (true + predicted - right), right / true], axis=1)
    return {
        name: ' / '.join('    -' if np.isnan(value) else f'{value:5.1f}' for value in pair)
        for name, pair in zip(evaluation.classes, pairs, strict=True)
    }


def _table(corner: str, columns: Mapping[str, Mapping[str, str]]) -> str:
    table = PrettyTable([corner, *columns], align='r')
    table.align[corner] = 'l'
    for row in dict.fromkeys(name for column in columns.values() for name in column):
        table.add_row([row, *(column.get(row, '') for column in columns.values())])
    return table.get_string()
