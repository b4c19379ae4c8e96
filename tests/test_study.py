import pytest
import torch
from helpers import ROOT, relative_error, tiny_model


@pytest.fixture(autouse=True)
def study_modules(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'benchmarks' / 'study')


def test_the_page_shows_the_recorded_results(tmp_path):
    from results import Results
    from tables import fill_tables

    text = (ROOT / 'docs/study.md').read_text(encoding='utf-8')
    (page := tmp_path / 'study.md').write_text(text, encoding='utf-8')
    fill_tables(page, Results(ROOT / 'docs/study/results.csv'))
    assert page.read_text(encoding='utf-8') == text


def test_figures_are_means_and_deviations_over_seeds(tmp_path):
    from results import Results, write_results

    rows = [dict(variant='a', sharpen=int(value == 9), d1=value) for value in (1, 3, 5, 9)]
    write_results(tmp_path / 'a.csv', [*rows, dict(variant='b', sharpen=0, mIoU=7)])
    results = Results(tmp_path / 'a.csv')
    assert results.figure('a', 'd1') == (3, 2)
    assert results.figure('a', 'd1', sharpen=True) == (9, None)
    assert results.figure('b', 'mIoU') == (7, None)


def test_remembered_features_are_the_encoders():
    from caching import remember_features

    encoder, images = tiny_model().backbone.eval(), torch.randn(3, 3, 28, 42)
    with torch.no_grad():
        expected = torch.stack(encoder(images))
        remember_features(encoder)
        for order in ([0, 1], [2, 1, 0]):
            assert relative_error(torch.stack(encoder(images[order])), expected[:, order]) < 0.01


def test_every_variant_builds(tmp_path):
    from variants import VARIANTS, training_config

    from mmbanks.engine.footprint import footprint

    counts = {
        name: footprint(training_config(name, 0, tmp_path, tmp_path), 28).parameters
        for name in VARIANTS
        if '@' not in name
    }
    assert counts['light-baseline'] < counts['baseline'] < counts['feature'] < counts['banks']
    assert counts['tuned-banks'] == counts['paper-banks'] == counts['banks']
