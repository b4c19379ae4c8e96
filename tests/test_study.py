import pytest
from helpers import ROOT

from mmbanks.engine.footprint import footprint


@pytest.fixture(autouse=True)
def study_modules(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'benchmarks' / 'study')


def test_a_difference_is_resolved_only_if_its_interval_leaves_out_zero():
    from tables import difference

    # Deviations of 1 over three seeds each: t(4 degrees) = 2.776, times sqrt(2 / 3).
    assert difference([4, 5, 6], [1, 2, 3], 2) == '+3.00 ± 2.27'
    assert difference([1, 2, 3], [3, 4, 5], 2) == '-2.00 ± 2.27, not resolved'


def test_a_table_compares_the_right_rows():
    from tables import table
    from variants import VARIANTS

    rows = [
        dict(
            task='classes',
            budget=budget,
            variant=name,
            steps=90 - index,
            mIoU=40 + gain * index + seed,
        )
        for budget, gain in (('a', 3), ('time', 0))
        for index, name in enumerate(VARIANTS)
        for seed in range(3)
    ]
    lines = table(rows, 'classes', 'a').splitlines()
    assert lines[-2:] == [
        '| `photo-banks` | `dpt` | 59.0 (+18.0 ± 2.3) |',
        '| `photo-banks` | `photo` | 59.0 (+3.0 ± 2.3) |',
    ]
    assert '| `banks` | `feature-up` | 53.0 (+3.0 ± 2.3) |' in lines
    some = [row for row in rows if row['variant'] in ('dpt', 'photo-banks')]
    assert table(some, 'classes', 'a').splitlines()[2:] == ['| `dpt` |  | 41.0 |', lines[-2]]
    assert table(some, 'classes', 'time').splitlines()[2:] == [
        '| `dpt` |  | 90 | 41.0 |',
        '| `photo-banks` | `dpt` | 84 | 41.0 (+0.0 ± 2.3, not resolved) |',
    ]


def test_each_variant_adds_its_part(tmp_path):
    from variants import variant_config

    names = 'dpt-bare', 'dpt', 'feature', 'feature-up', 'banks', 'photo-banks'
    counts = [footprint(variant_config('depth', name, tmp_path), 28).parameters for name in names]
    assert counts == sorted(set(counts)) and counts[1] - counts[0] == 4 * (64 * 64 + 64)
