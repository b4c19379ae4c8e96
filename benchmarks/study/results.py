"""The raw results: one CSV row per variant, seed and sharpening."""

import csv
import statistics
from pathlib import Path
from typing import NamedTuple

from mmbanks.core.files import atomic_path


class Figure(NamedTuple):
    mean: float
    spread: float | None  # the standard deviation over seeds, if there are several


def write_results(path: Path, rows: list[dict]) -> None:
    with atomic_path(path) as partial, partial.open('w', newline='') as file:
        columns = dict.fromkeys(column for row in rows for column in row)
        writer = csv.DictWriter(file, columns, lineterminator='\n')
        writer.writeheader()
        writer.writerows(rows)


class Results:
    def __init__(self, path: Path) -> None:
        with path.open(newline='') as file:
            self.rows = list(csv.DictReader(file))

    def figure(self, variant: str, column: str, sharpen: bool = False) -> Figure:
        values = [
            float(row[column])
            for row in self.rows
            if row['variant'] == variant and int(row['sharpen']) == sharpen
        ]
        return Figure(statistics.mean(values), statistics.stdev(values) if values[1:] else None)
