import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import pytest
import torch
from filelock import FileLock
from helpers import ROOT, last_scores, mmbanks_command, save_image, tiny_config, tiny_model
from mmengine.hooks import Hook
from mmengine.structures import PixelData
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample

from mmbanks.engine import jobs
from mmbanks.engine.checkpoint_hook import SafeCheckpointHook
from mmbanks.errors import InputError
from mmbanks.io.photos import read_photo
from mmbanks.io.run_records import read_run
from mmbanks.scenes import render_scene

DEPTH = 'depth/vits_bank_nyu_cpu.py'


@HOOKS.register_module()
class Probe(Hook):
    """Records each step, and can end the run or spoil the model at one."""

    steps: ClassVar = []

    def __init__(self, stop_at=None, spoil_at=None):
        self.stop_at, self.spoil_at = stop_at, spoil_at

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.iter == self.stop_at:
            raise SystemExit(128 + signal.SIGTERM)  # a real signal could end the test's process
        if runner.iter == self.spoil_at:
            runner.model.decode_head.conv_seg.bias.data += torch.inf
        names = [sample.sample_name for sample in data_batch['data_samples']]
        self.steps.append((runner.iter, runner.optim_wrapper.get_lr()['lr'][0], names))


@pytest.fixture
def config(tmp_path, data):
    Probe.steps.clear()
    often = {'default_hooks.checkpoint.interval': 2, 'train_cfg.val_interval': 2}
    return tiny_config(tmp_path, DEPTH, data / 'nyu', 6, custom_hooks=[dict(type='Probe')], **often)


def train(config, *options, resume=False, work='work'):
    flags = ['--resume'] * resume + (['--cfg-options', *options] if options else [])
    mmbanks_command('train', config, '--work-dir', config.parent / work, *flags)


def train_two_steps(config):
    once = 'train_cfg.val_interval=2', 'default_hooks.checkpoint.interval=2'
    train(config, 'train_cfg.max_iters=2', *once)


def weights(path):
    return torch.load(path)['state_dict']


def checkpoints(folder):
    return sorted(path.name for path in folder.glob('*.pth'))


def test_checkpoints_are_plain_data_that_describe_the_model(depth_run):
    content = torch.load(depth_run[1].with_name('iter_4.pth'), weights_only=True)
    description = json.loads(content['description'])
    assert content['format_version'] == 1 and content['meta']['iter'] == 4
    assert (description['depth_kind'], description['size'], description['multiple']) == (
        'metres',
        56,
        14,
    )
    assert description['model']['data_preprocessor']['mean'] == [123.675, 116.28, 103.53]


@pytest.mark.parametrize('optimizer', ['TimmMuon', 'AdamW'])
def test_resume_repeats_the_rates_the_order_and_the_weights(config, optimizer):
    if optimizer == 'AdamW':
        adam = config.read_text().replace('TimmMuon', 'AdamW').replace('momentum=0.9', 'eps=1e-8')
        config.write_text(adam)
    train(config, 'randomness.seed=5', work='whole')
    whole = Probe.steps.copy()
    with pytest.raises(SystemExit):
        train(config, 'randomness.seed=5', 'custom_hooks.0.stop_at=3')
    shutil.copytree(config.parent / 'work', config.parent / 'copy')
    Probe.steps.clear()
    train(
        config,
        'randomness.seed=None',
        f'load_from={config.parent}/whole/best.pth',
        resume=True,
        work='copy',
    )
    assert Probe.steps == whole[2:]
    assert checkpoints(config.parent / 'work') == ['best.pth', 'iter_2.pth']
    assert checkpoints(config.parent / 'copy') == ['best.pth', 'iter_4.pth', 'iter_6.pth']
    expected, resumed = (weights(config.parent / work / 'iter_6.pth') for work in ('whole', 'copy'))
    torch.testing.assert_close(resumed, expected, rtol=0, atol=0)
    assert 'seed=5' in (config.parent / 'copy' / config.name).read_text()
    expected, resumed = (read_run(config.parent / work) for work in ('whole', 'copy'))
    assert resumed.validation == expected.validation and list(resumed.validation['d1']) == [2, 4, 6]
    assert resumed.training['lr'] == expected.training['lr'] and len(resumed.training['lr']) == 6
    assert (config.parent / 'work' / 'curves.png').exists()  # though that run was interrupted


def test_a_resumed_run_follows_a_new_length_and_rate(config):
    train_two_steps(config)
    train(config, 'optim_wrapper.optimizer.lr=3e-4', resume=True)
    assert [lr for _, lr, _ in Probe.steps[2:]] == pytest.approx(
        [0.05 * 3e-4 * (1 - i / 5) for i in range(2, 6)]  # the encoder's share
    )


@pytest.mark.parametrize(
    'score, kept', [('edge_f1', [1, 3]), ('nyu/d1', [1, 3]), ('abs_rel', [1, 2]), ('rmse', [1, 2])]
)
def test_only_a_better_score_replaces_the_best(score, kept, tmp_path):
    (tmp_path / 'iter_1.pth').touch()
    saved, hook = [], SafeCheckpointHook(100, save_best=score)
    runner = SimpleNamespace(work_dir=tmp_path, logger=SimpleNamespace(info=str))
    runner.save_checkpoint = lambda *_, **__: saved.append(runner.iter)
    hook.training = True
    for runner.iter, value in enumerate([float('nan'), 0.5, 0.2, 0.8, 0.6, float('nan'), 0.3]):
        hook.after_val_epoch(runner, {score: value})
    assert saved == [0, *kept]


def test_a_direction_is_never_guessed_or_reversed():
    for options in (dict(save_best='abs_rel', rule='greater'), dict(save_best='mine')):
        with pytest.raises(InputError, match='rule'):
            SafeCheckpointHook(1, **options)


def test_resume_remembers_the_best_score(config):
    train_two_steps(config)
    best = torch.load(path := config.parent / 'work' / 'best.pth')
    best['meta']['scores']['d1'] = 2.0
    torch.save(best, path)
    train(config, resume=True)
    assert torch.load(path)['meta']['iter'] == 2


def test_a_refused_run_changes_nothing(depth_run, tmp_path):
    config, work = depth_run[0], shutil.copytree(depth_run[1].parent, tmp_path / 'work')
    record, options = (work / config.name).read_text(), {'optim_wrapper.optimizer.lr': 0.5}
    with pytest.raises(InputError, match='checkpoints of an earlier run'):
        jobs.train(config, work_dir=work, options=options)
    with FileLock(work / '.training.lock'), pytest.raises(InputError, match='Another training'):
        jobs.train(config, work_dir=work, options=options, resume=True)
    with pytest.raises(InputError, match='other layers frozen'):
        jobs.train(config, work_dir=work, options={'model.backbone.frozen_stages': 3}, resume=True)
    (work / 'iter_4.pth').unlink()
    with pytest.raises(InputError, match=r'only best\.pth'):
        jobs.train(config, work_dir=work, resume=True)
    assert (work / config.name).read_text() == record


def test_a_run_keeps_its_split_and_the_users_config(tmp_path):
    def add_frames(numbers):
        for number in numbers:
            photo, depth, _ = render_scene(number, 30, 40)
            save_image(tmp_path / 'data/images' / f'{number:03}.png', photo)
            save_image(tmp_path / 'data/depths' / f'{number:03}.tif', depth)

    add_frames(range(20, 30))
    own = {'dataset.type': 'FolderDataset', 'dataset.unit': 'm'}
    options = {f'{loader}_dataloader.{k}': v for loader in ('train', 'val') for k, v in own.items()}
    options |= {f'test_dataloader.{k}': v for k, v in {**own, 'dataset.split': 'val'}.items()}
    options |= {'val_evaluator.crop': None, 'test_evaluator.crop': None, 'feature_cache.views': 1}
    config = tiny_config(
        tmp_path, DEPTH, tmp_path / 'data', 5, custom_hooks=[dict(type='Probe')], **options
    )
    written = config.read_text()
    Probe.steps.clear()
    jobs.train(config, work_dir=tmp_path)
    trained = {name for *_, names in Probe.steps for name in names}
    held_out = {f'{number:03}.png' for number in range(20, 30)} - trained
    first = read_run(tmp_path).validation['rmse'][5]
    add_frames([*range(7), *range(30, 34)])
    options = {'train_cfg.max_iters': 16, 'train_cfg.val_interval': 5, 'train_cfg.val_begin': 16}
    best = jobs.train(config, work_dir=tmp_path, resume=True, options=options)
    assert read_run(tmp_path).validation['rmse'][5] == first  # it validated again on resuming
    trained = {name for *_, names in Probe.steps for name in names}
    assert held_out and not trained & held_out and '000.png' in trained
    scores = jobs.test(config, best)
    assert f'over {len(held_out)} images' in scores['protocol'] and 'warning' not in scores
    assert config.read_text() == written
    assert 'max_iters=16' in (tmp_path / 'tiny_as_run.py').read_text()


def test_trained_frames_are_told_by_content_and_stay_private(depth_run, data, tmp_path, capsys):
    shutil.copytree(data / 'nyu', root := tmp_path / 'nyu')
    options = {'test_dataloader.dataset.split': 'train'}
    for index, path in enumerate(sorted(root.glob('images/train/*'))):
        if index % 2:  # another set's photo under the same name
            save_image(path, 255 - read_photo(path))
    assert 'warning' not in jobs.test(*depth_run, work_dir=tmp_path)
    assert len(capsys.readouterr().out.splitlines()) < 25
    counts = [
        int(scores['warning'].partition('trained on ')[2].split()[0])
        for folder in (data / 'nyu', root)
        for scores in [jobs.test(*depth_run, work_dir=tmp_path, data_root=folder, options=options)]
    ]
    content = torch.load(depth_run[1])
    assert 0 < counts[1] < counts[0] == len(content['trained_frames'])
    assert f'trained on {counts[0]} of' in capsys.readouterr().out
    assert b'nyu_000' not in depth_run[1].read_bytes()


def test_divergence_is_named_and_the_last_checkpoint_kept(config):
    with pytest.raises(SystemExit, match='not finite at iteration 4'):
        train(config, 'custom_hooks.0.spoil_at=3')
    assert checkpoints(config.parent / 'work') == ['best.pth', 'iter_2.pth']


def test_a_full_disk_loses_nothing(config, monkeypatch):
    train_two_steps(config)

    def write_half(path, content):
        path.write_text('half')
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match='No space left'):
        patch.setattr(Path, 'write_bytes', write_half)
        train(config, 'default_hooks.checkpoint.max_keep_ckpts=1', resume=True)
    assert checkpoints(config.parent / 'work') == ['best.pth', 'iter_2.pth']
    train(config, resume=True)
    assert Probe.steps[-1][0] == 5


def test_amp_accumulation_and_tensorboard_on_a_cpu(config):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    options = (
        'optim_wrapper.accumulative_counts=2',
        'visualizer.vis_backends.0.type=TensorboardVisBackend',
    )
    mmbanks_command('train', config, '--amp', '--cfg-options', *options)
    states = torch.load(config.parent / 'work' / 'iter_6.pth')['optimizer']['state'].values()
    assert {int(state['step']) for state in states if 'step' in state} == {3}
    events = EventAccumulator(str(next(config.parent.rglob('events.out*')))).Reload()
    assert [event.step for event in events.Scalars('d1')] == [2, 4, 6] and events.Tags()['images']
    assert list(read_run(config.parent / 'work').validation['d1']) == [2, 4, 6]


def test_metres_are_not_trained_on_inverse_depth(config):
    with pytest.raises(SystemExit, match='add ToRelativeInverseDepth'):
        train(
            config,
            'model.decode_head.output=relative_inverse_depth',
            'model.decode_head.loss_decode.type=MaskedL1Loss',
        )


def test_a_checkpoint_keeps_its_meaning(depth_run):
    with pytest.raises(SystemExit, match='predicts metres, but the config says'):
        mmbanks_command(
            'test', *depth_run, '--cfg-options', 'model.decode_head.output=relative_inverse_depth'
        )


def test_a_config_that_computes_something_else_is_refused(depth_run):
    with pytest.raises(SystemExit, match=r'was trained with .*mean.* saved in its work folder'):
        mmbanks_command('test', *depth_run, '--cfg-options', 'model.data_preprocessor.mean=0,0,0')


def test_another_size_is_used_only_when_asked_for(depth_run, tmp_path):
    larger = tmp_path / 'larger.py'
    larger.write_text(depth_run[0].read_text().replace('size=56', 'size=84'))
    own, inherited, asked = (
        jobs.test(config, depth_run[1], work_dir=tmp_path, size=size)
        for config, size in ((depth_run[0], None), (larger, None), (depth_run[0], 84))
    )
    assert inherited == own and own['input'] == "size 56, the model's own"
    assert asked['rmse'] != own['rmse'] and asked['input'] == "size 84, not the model's own 56"


@pytest.mark.parametrize('bias, top', [(-10, 1), (0, 1), (0, 255)])
def test_training_recovers_from_a_bad_start(bias, top):
    photo, depth, _ = render_scene(0, 42, 56)
    x, target = (
        torch.tensor(photo).permute(2, 0, 1)[None] / 64 - 2,
        torch.tensor(depth / depth.max() * top),
    )
    sample = SegDataSample(
        gt_depth_map=PixelData(data=target[None]), metainfo=dict(depth_kind='metres')
    )
    model = tiny_model()
    model.decode_head.conv_seg.bias.data.fill_(bias)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    decay = torch.optim.lr_scheduler.PolynomialLR(optimizer, 240)
    for _ in range(240):
        optimizer.zero_grad()
        loss = model.loss(x, [sample])['decode.loss_l1']
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        decay.step()
    assert loss < (target - target.median()).abs().mean()  # better than any constant


def test_mixed_sizes_in_one_batch_score_as_they_do_alone(depth_run, tmp_path):
    for index, shape in enumerate([(60, 80), (80, 60), (60, 80), (33, 33)]):
        photo, depth, _ = render_scene(index, *shape)
        save_image(tmp_path / 'images' / f'{index}.png', photo)
        save_image(tmp_path / 'depths' / f'{index}.tif', depth)
    own = [f'test_dataloader.dataset.{o}' for o in ('type=FolderDataset', 'unit=m', 'split=all')]
    for size in (1, 4):
        options = *own, 'test_evaluator.crop=None', f'test_dataloader.batch_size={size}'
        mmbanks_command(
            'test',
            *depth_run,
            '--data-root',
            tmp_path,
            '--work-dir',
            tmp_path / str(size),
            '--cfg-options',
            *options,
        )
    assert last_scores(tmp_path / '4')['rmse'] == pytest.approx(
        last_scores(tmp_path / '1')['rmse'], rel=1e-5
    )


def test_pictures_of_every_test_image(depth_run, tmp_path):
    mmbanks_command('test', *depth_run, '--work-dir', tmp_path, '--show-dir', tmp_path / 'pictures')
    assert [read_photo(p).shape for p in tmp_path.rglob('depth_*.png')] == [(480, 4 * 640, 3)] * 3
    assert 'no alignment, Eigen crop' in last_scores(tmp_path)['protocol']


def test_two_processes_train_and_score_as_one(tmp_path, data):
    options = {
        'optim_wrapper.accumulative_counts': 2,
        'model.backbone.with_cp': True,
        'default_hooks.checkpoint.interval': 2,
    }
    config = tiny_config(tmp_path, DEPTH, data / 'nyu', **options)
    with socket.create_server(('127.0.0.1', 0)) as free:
        port = free.getsockname()[1]
    env = dict(
        os.environ,
        PORT=str(port),
        CUDA_VISIBLE_DEVICES='',
        PATH=f'{Path(sys.executable).parent}:{os.environ["PATH"]}',
    )
    best = tmp_path / 'work' / 'best.pth'
    command, last = [ROOT / 'tools/dist_train.sh', config, '2'], best.with_name('iter_4.pth')
    subprocess.run(command, env=env, check=True)
    whole = torch.load(last)
    last.unlink()
    subprocess.run([*command, '--resume'], env=env, check=True)
    torch.testing.assert_close(weights(last), whole['state_dict'], rtol=0, atol=0)
    assert len(whole['trained_frames']) > 8  # more than one process has seen
    subprocess.run(
        [ROOT / 'tools/dist_test.sh', config, best, '2', '--work-dir', tmp_path / 'two'],
        env=env,
        check=True,
    )
    mmbanks_command('test', config, best, '--work-dir', tmp_path / 'one')
    one, two = last_scores(tmp_path / 'one'), last_scores(tmp_path / 'two')
    assert two['protocol'] == one['protocol'] and two['rmse'] == pytest.approx(
        one['rmse'], rel=1e-5
    )
