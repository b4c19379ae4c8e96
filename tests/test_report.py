"""What a run shows: on the console, in its curves, and in `mmbanks report`."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import mmbanks_command
from mmengine.logging import HistoryBuffer

import mmbanks
from mmbanks.engine import jobs
from mmbanks.engine.console_hook import ConsoleHook
from mmbanks.io.photos import read_photo
from mmbanks.io.progress import StatusBar
from mmbanks.io.run_records import add_evaluation, read_run


def write_start(folder, name, errors):
    """The host's records of one start, with these validation errors by step."""
    (records := folder / name / 'vis_data').mkdir(parents=True)
    rows = [dict(step=step, abs_rel=error, d1=step / 100) for step, error in errors.items()]
    rows += [dict(step=step, iter=step, loss=error) for step, error in errors.items()]
    (records / 'scalars.json').write_text('\n'.join(map(json.dumps, rows)) + '\n{"step": 9')
    (records / 'config.py').write_text("checkpoint = dict(save_best='abs_rel')")


def test_a_resumed_run_is_read_whole(tmp_path):
    write_start(tmp_path, '20300101_000000', {10: 0.5, 20: 0.1, 30: 0.05})
    write_start(tmp_path, '20300102_000000', {20: 0.2, 40: 0.3})
    run = read_run(tmp_path)
    assert run.training['loss'] == run.validation['abs_rel'] == {10: 0.5, 20: 0.2, 40: 0.3}
    assert run.evaluations[0].scores == dict(abs_rel=0.2, d1=0.2)
    write_start(tmp_path, '20300103_000000', {50: 0.4})  # a new run, its checkpoints deleted
    add_evaluation(tmp_path / '20300103_000000', began=0)
    assert read_run(tmp_path).validation['abs_rel'] == {50: 0.4}


def test_runs_side_by_side(tmp_path, capsys):
    runs = tmp_path / 'a' / r'_$\x$', tmp_path / 'b' / r'_$\x$'
    for run in runs:
        write_start(run, '20300101_000000', {10: 0.5})
    matrix = dict(classes=[r'$\sky$', 'road', 'absent'], confusion=[[3, 1, 0], [2, 4, 0], [0] * 3])
    add_evaluation(runs[0] / '20300101_000000', step=10, notes=['warning: seen'], **matrix)
    mmbanks_command('report', *runs, '-o', tmp_path / 'out')
    text = capsys.readouterr().out
    assert ' 50.0 /  75.0' in text and ' 57.1 /  66.7' in text and 'warning: seen' in text
    assert read_photo(tmp_path / 'out/confusion.png').std() > 0
    mmbanks_command('report', runs[1], '-o', tmp_path / 'out')
    assert sorted(p.name for p in (tmp_path / 'out').iterdir()) == ['curves.png', 'scores.txt']
    with pytest.raises(SystemExit, match='holds no record'):
        mmbanks_command('report', tmp_path / 'out')


def test_the_confusion_matrix_counts_every_labelled_pixel(class_run, data, tmp_path):
    work = shutil.copytree(class_run[1].parent, tmp_path / 'work')
    scores = jobs.test(*class_run, work_dir=work)
    validation, test = read_run(work).evaluations
    assert validation.title == 'validation at step 4' and validation.confusion
    predictor, expected = mmbanks.load(class_run[1], precision='float32'), np.zeros((256, 40))
    for photo in (data / 'nyu/images/test').iterdir():
        truth = read_photo(data / 'nyu/labels40/test' / f'{photo.stem}.png')[..., 0]
        np.add.at(expected, (truth, predictor(photo).labels), 1)
    counts = np.array(test.confusion)
    assert np.abs(counts - expected[:40]).sum() < 0.01 * counts.sum()
    assert (counts.sum(1) == expected[:40].sum(1)).all()
    assert 100 * counts.trace() / counts.sum() == pytest.approx(scores['aAcc'], abs=0.01)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr('mmbanks.io.progress.time', clock)
    return clock


def test_progress_off_a_terminal_is_a_line_now_and_then(clock, capsys):
    bar = StatusBar('Step', 100, done=50)
    bar.update(51)
    clock.now = 40
    for step in (60, 61):
        bar.update(step, 'd1 0.8')
    assert capsys.readouterr().out == 'Step 60/100, 0:02:40 left, d1 0.8\n'


def test_the_time_left_follows_the_recent_pace(clock, capsys):
    bar = StatusBar('Step', 400)
    for step in range(1, 301):
        clock.now += 120 if step < 150 else 60
        bar.update(step)
    assert capsys.readouterr().out.endswith('Step 300/400, 1:40:00 left\n')


def test_saturation_is_warned_of_once(capsys):
    shares = dict(gates=0.9, offsets=0.1)
    scalars = {f'train/saturated_{kind}': HistoryBuffer([x], [1]) for kind, x in shares.items()}
    hub, logger = SimpleNamespace(log_scalars=scalars), SimpleNamespace(info=str)
    hook, runner = ConsoleHook(), SimpleNamespace(message_hub=hub, logger=logger, iter=9, rank=0)
    for step in range(2):
        hook.after_train_iter(runner, step)
    (line,) = capsys.readouterr().err.splitlines()
    assert "90% of one block's gates" in line
