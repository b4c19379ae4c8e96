"""The work of `mmbanks check`: reads a config's data and reports on it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from mmengine import Config
from mmengine.registry import DefaultScope
from mmseg.registry import DATASETS

from mmbanks.datasets.base import DenseDataset
from mmbanks.datasets.inspection import (
    UnitEvidence,
    check_host_labels,
    load_unchanged,
    own_datasets,
    spread_indices,
)
from mmbanks.datasets.loading import Results
from mmbanks.drawing.pictures import captioned, class_picture, depth_picture
from mmbanks.engine.configs import LOADERS
from mmbanks.errors import InputError
from mmbanks.inference.writers import write_picture
from mmbanks.io.files import atomic_path
from mmbanks.io.progress import track
from mmbanks.io.resizing import resize_label, resize_photo
from mmbanks.kinds import VOID

_TILE = 240, 320
_SAMPLES_DRAWN = 4
_FILES_NAMED = 3
_FILE_OR_NUMBER = re.compile(r'^.*?\.\w+(?=:? )|photo .*\.\w+(?= is)|\S*/\S*|\[.*?\]|\d+')


@dataclass
class Survey:
    """What the files of one dataset hold. `read` fills it, and `lines` reports it.

    Attributes:
        sizes: How many photos have each (H, W).
        depth_shares: The valid share of each depth label.
        low, high: The range of valid depth.
        class_pixels: (256,) pixels of each class; void is last.
        failures: One message for each bad file; see `summarise_failures`.
    """

    dataset: DenseDataset
    sizes: Counter = field(default_factory=Counter)
    depth_shares: list[float] = field(default_factory=list)
    low: float = np.inf
    high: float = -np.inf
    class_pixels: np.ndarray = field(default_factory=lambda: np.zeros(256, int))
    unit: UnitEvidence = field(default_factory=UnitEvidence)
    failures: list[str] = field(default_factory=list)
    tiles: list[np.ndarray] = field(default_factory=list)

    def read(self, title: str, limit: int | None = None) -> None:
        indices = spread_indices(len(self.dataset), limit or len(self.dataset))
        drawn = {indices[i] for i in spread_indices(len(indices), _SAMPLES_DRAWN)}
        for index in track(indices, title, len(indices)):
            try:
                results = load_unchanged(self.dataset, index)
            except InputError as error:
                self.failures.append(str(error))
                continue
            self._add(results)
            if index in drawn:
                self.tiles.append(_tile(title, results, self.dataset))
        try:
            self.unit.check(self.dataset)
        except InputError as error:
            self.failures.append(str(error))

    def _add(self, results: Results) -> None:
        self.sizes[results['ori_shape']] += 1
        self.unit.add(self.dataset, results)
        if (depth := results.get('gt_depth_map')) is not None:
            self.depth_shares.append(float(np.isfinite(depth).mean()))
            self.low = np.fmin.reduce(depth, axis=None, initial=self.low)
            self.high = np.fmax.reduce(depth, axis=None, initial=self.high)
        if (mask := results.get('gt_seg_map')) is not None:
            self.class_pixels += np.bincount(mask.ravel(), minlength=256)

    def lines(self) -> Iterator[str]:
        yield f'{len(self.dataset)} samples; {self.sizes.total()} read, {len(self.failures)} faults'
        yield 'sizes: ' + ', '.join(f'{h}x{w} ({n})' for (h, w), n in self.sizes.most_common(4))
        if shares := self.depth_shares:
            yield f'depth: {self.low:.3g} to {self.high:.3g} {self.dataset.kind}'
            yield f'valid: {np.mean(shares):.1%} of pixels, {min(shares):.1%} in the sparsest label'
            yield f'empty labels: {shares.count(0)}'
        if total := self.class_pixels.sum():
            present = np.count_nonzero(self.class_pixels[:VOID])
            yield f'classes: {present} present; {self.class_pixels[VOID] / total:.1%} void'
            names = self.dataset.metainfo['classes']
            if absent := [name for name, n in zip(names, self.class_pixels, strict=False) if not n]:
                yield f'never seen: {", ".join(absent[:10])}' + (', ...' if absent[10:] else '')


def summarise_failures(failures: Iterable[str]) -> str:
    """A few messages for each cause, and how many more files share it."""
    causes: dict[str, list[str]] = {}
    for failure in sorted(set(failures)):
        causes.setdefault(_FILE_OR_NUMBER.sub('', failure), []).append(failure)
    lines = [f'{sum(map(len, causes.values()))} file(s) could not be used:']
    for same in causes.values():
        many = len(same) > _FILES_NAMED
        lines += [f'{same[0]} ({len(same) - 1} more files have this fault.)'] if many else same
    return '\n  '.join(lines)


def _tile(title: str, results: Results, dataset: DenseDataset) -> np.ndarray:
    """The photo above its labels."""
    photo = resize_photo(results['img'][..., ::-1], _TILE)
    panels = [captioned(photo, f'{title}: {results["sample_name"][-24:]}')]
    if 'gt_depth_map' in results:
        panels.append(depth_picture(resize_label(results['gt_depth_map'], _TILE), dataset.kind))
    if 'gt_seg_map' in results:
        classes, palette = dataset.metainfo['classes'], dataset.metainfo['palette']
        labels = resize_label(results['gt_seg_map'], _TILE).clip(max=len(classes))
        panels.append(class_picture(photo, labels, [*classes, 'void'], [*palette, [0, 0, 0]]))
    return np.vstack(panels)


def _sheet(surveys: list[Survey]) -> np.ndarray:
    rows = [np.hstack(survey.tiles) for survey in surveys if survey.tiles]
    width = max(row.shape[1] for row in rows)
    return np.vstack([np.pad(row, ((0, 4), (0, width - row.shape[1]), (0, 0))) for row in rows])


def check_data(cfg: Config, sheet: Path, limit: int | None) -> None:
    surveys = []
    for key in filter(cfg.get, LOADERS):
        with DefaultScope.overwrite_default_scope('mmseg'):
            built = DATASETS.build(cfg[key].dataset)
        check_host_labels(built)
        if not (datasets := own_datasets(built)):
            raise InputError(
                f'{key} has none of the datasets of mmbanks, which are what check reads.'
            )
        for dataset in datasets:
            title = f'{key.partition("_")[0]} {dataset.name}'
            surveys.append(survey := Survey(dataset))
            survey.read(title, limit)
            print('\n  '.join([title, *survey.lines()]))
    if any(survey.tiles for survey in surveys):
        write_picture(sheet, _sheet(surveys))
        print(f'Contact sheet: {sheet}')
    listing = sheet.with_name('faults.txt')
    listing.unlink(missing_ok=True)
    if failures := sorted({failure for survey in surveys for failure in survey.failures}):
        with atomic_path(listing) as partial:
            partial.write_text('\n'.join(failures) + '\n', 'utf-8', 'backslashreplace')
        raise InputError(f'{summarise_failures(failures)}\nAll are listed in {listing}')
