"""Fills the tables of the study's page, each of which follows a `<!-- table: NAME -->` line."""

import re
from pathlib import Path

from results import Results

_TABLE = re.compile(r'(<!-- table: (\w+) -->\n)(?:\|.*\n)*')

# Column of the results: its heading and decimals.
_COLUMNS = {
    'val_d1': ('δ1, val', 3),
    'val_abs_rel': ('AbsRel, val', 3),
    'test_d1': ('δ1', 3),
    'test_abs_rel': ('AbsRel', 3),
    'test_rmse': ('RMSE', 3),
    'val_rooms_boundary_f1': ('F1, val rooms', 3),
    'hypersim_boundary_f1': ('F1, Hypersim', 3),
    'rooms_boundary_f1': ('F1, rooms', 3),
    'val_mIoU': ('mIoU, val', 1),
    'test_mIoU': ('mIoU', 1),
    'ms': ('ms', 1),
}
_DEPTH = 'test_d1', 'test_abs_rel', 'test_rmse', 'hypersim_boundary_f1', 'rooms_boundary_f1', 'ms'
_CHOICE = 'val_d1', 'val_abs_rel', 'test_d1', 'test_abs_rel', 'test_rmse', 'ms'
_PAIRS = 'baseline', 'banks', 'light-baseline', 'light-banks'

# Name: variants, columns, and whether depth is sharpened.
_TABLES = {
    'ablation': (('baseline', 'feature', 'feature-up', 'banks'), _DEPTH, False),
    'classes': (('classes-baseline', 'classes-banks'), ('val_mIoU', 'test_mIoU', 'ms'), False),
    'recipes': (('tuned-baseline', 'tuned-banks', 'paper-baseline', 'paper-banks'), _DEPTH, False),
    'ideas': ((*_PAIRS, 'context', 'joint'), _CHOICE, False),
    'sharpened': (_PAIRS, ('val_rooms_boundary_f1', *_DEPTH), True),
}


def _cell(results: Results, variant: str, column: str, sharpen: bool) -> str:
    mean, spread = results.figure(variant, column, sharpen)
    decimals = _COLUMNS[column][1]
    timed_once = column == 'ms'
    return f'{mean:.{decimals}f}' + (
        '' if spread is None or timed_once else f' ± {spread:.{decimals}f}'
    )


def _table(results: Results, name: str) -> str:
    variants, columns, sharpen = _TABLES[name]
    header = ['Variant', *(_COLUMNS[column][0] for column in columns)]
    rows = [[f'`{v}`', *(_cell(results, v, c, sharpen) for c in columns)] for v in variants]
    return ''.join(f'| {" | ".join(row)} |\n' for row in (header, ['---'] * len(header), *rows))


def fill_tables(page: Path, results: Results) -> None:
    text = page.read_text(encoding='utf-8')
    filled = _TABLE.sub(lambda found: found[1] + _table(results, found[2]), text)
    page.write_text(filled, encoding='utf-8')
