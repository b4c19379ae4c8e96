"""Reads what trainings and tests have recorded in a work folder.

Each start has a folder named by its time. In it the host writes `vis_data/scalars.json` and a
test's `TIME.json`; we add `vis_data/evaluations.json`, with one line for each validation or test,
and one for the step that a training began at.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmbanks.io.files import StrPath
from mmbanks.io.scores import TIMINGS, direction, headlines

_EVALUATIONS = Path('vis_data', 'evaluations.json')
_START = re.compile(r'\d{8}_\d{6}')

Series = dict[int, float]  # by step


@dataclass
class Evaluation:
    """One validation or test.

    Attributes:
        notes: What belongs beside the scores, such as the protocol.
        confusion: (true, predicted) pixel counts for `classes`.
    """

    title: str
    scores: dict[str, float]
    notes: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    confusion: list[list[int]] | None = None

    @classmethod
    def from_metrics(cls, title: str, metrics: dict[str, Any], **rest: Any) -> Evaluation:
        numbers = {k: v for k, v in metrics.items() if isinstance(v, int | float | np.number)}
        scores = {key: float(value) for key, value in numbers.items() if key not in TIMINGS}
        notes = [f'{key}: {value}' for key, value in metrics.items() if isinstance(value, str)]
        return cls(title, scores, notes, **rest)


@dataclass
class Run:
    """A work folder's training, whole across restarts, with its best validation and last test."""

    training: dict[str, Series] = field(default_factory=dict)
    validation: dict[str, Series] = field(default_factory=dict)
    evaluations: list[Evaluation] = field(default_factory=list)


def add_evaluation(log_dir: StrPath, **record: Any) -> None:
    path = Path(log_dir, _EVALUATIONS)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open('a') as file:
        file.write(json.dumps(record) + '\n')


def read_run(work_dir: StrPath) -> Run:
    run, deciding, test = Run(), None, None
    details: dict[int, dict] = {}
    for start in sorted(path for path in Path(work_dir).iterdir() if _START.fullmatch(path.name)):
        records = list(_lines(start / _EVALUATIONS))
        for metrics in _lines(start / f'{start.name}.json'):
            test = Evaluation.from_metrics('test', metrics, **_matrix((records or [{}])[-1]))
        if rows := list(_lines(start / 'vis_data' / 'scalars.json')):
            began = next((r['began'] for r in records if 'began' in r), rows[0]['step'] - 1)
            _continue(run.training, began, [row for row in rows if 'iter' in row])
            _continue(run.validation, began, [row for row in rows if 'iter' not in row])
            details |= {record['step']: record for record in records if 'step' in record}
            deciding = _deciding_score(start)
    run.validation = {name: series for name, series in run.validation.items() if series}
    if run.validation:
        run.evaluations.append(_best_validation(run.validation, deciding, details))
    if test:
        run.evaluations.append(test)
    return run


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_text().splitlines() if path.is_file() else ():
        with suppress(json.JSONDecodeError):  # a kill can cut the last line short
            yield json.loads(line)


def _continue(curves: dict[str, Series], began: int, rows: list[dict[str, Any]]) -> None:
    """A restart repeats the steps since its checkpoint, and its values take their place."""
    for series in curves.values():
        for step in [step for step in series if step > began]:
            del series[step]
    for row in rows:
        for key, value in row.items():
            name = re.sub('^(train|val)/', '', key)
            if name not in ('step', 'iter', 'epoch', *TIMINGS):
                curves.setdefault(name, {})[row['step']] = value


def _deciding_score(start: Path) -> str | None:
    """The run's `save_best`, from the text of its config, which a report must not execute."""
    config = start / 'vis_data' / 'config.py'
    found = config.is_file() and re.search(r"save_best='(.+?)'", config.read_text('utf-8'))
    return found[1] if found else None


def _best_validation(
    curves: dict[str, Series], deciding: str | None, details: dict[int, dict]
) -> Evaluation:
    name = deciding if deciding and deciding in curves else headlines(list(curves))[0]
    sign = -1 if direction(name) == 'less' else 1
    values = {step: sign * value for step, value in curves[name].items()}
    step = max(values, key=lambda at: -math.inf if math.isnan(values[at]) else values[at])
    record = details.get(step, {})
    scores = {key: series[step] for key, series in curves.items() if step in series}
    title = f'validation at step {step}'
    return Evaluation(title, scores, record.get('notes', []), **_matrix(record))


def _matrix(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in ('classes', 'confusion') if key in record}
