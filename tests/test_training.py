import errno
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import pytest
import torch
from helpers import ROOT, last_scores, mmbanks_command, save_image, tiny_config, tiny_model
from mmengine.hooks import Hook
from mmengine.structures import PixelData
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample

from mmbanks.io.photos import read_photo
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
            raise KeyboardInterrupt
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


def test_resume_repeats_the_rates_and_the_order(config):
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


def test_a_longer_resumed_run_follows_the_longer_schedule(config):
    train(config, 'train_cfg.max_iters=2')
    train(config, resume=True)
    assert [lr for _, lr, _ in Probe.steps[2:]] == pytest.approx(
        [1e-4 * (1 - i / 5) for i in range(2, 6)]
    )


def test_resume_remembers_the_best_score(config):
    train(config, 'train_cfg.max_iters=2')
    best = torch.load(path := config.parent / 'work' / 'best.pth')
    best['meta']['scores']['d1'] = 2.0
    torch.save(best, path)
    train(config, resume=True)
    assert torch.load(path)['meta']['iter'] == 2


def test_a_used_work_folder_is_refused(depth_run):
    with pytest.raises(SystemExit, match='checkpoints of an earlier run'):
        mmbanks_command('train', depth_run[0])


def test_divergence_is_named_and_the_last_checkpoint_kept(config):
    with pytest.raises(SystemExit, match='not finite at iteration 4'):
        train(config, 'custom_hooks.0.spoil_at=3')
    assert checkpoints(config.parent / 'work') == ['best.pth', 'iter_2.pth']


def test_a_full_disk_loses_nothing(config, monkeypatch):
    train(config, 'train_cfg.max_iters=2')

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


@pytest.mark.parametrize(
    'option', ['decode_head.gate=literal', 'decode_head.activation=relu', 'neck.align_corners=True']
)
def test_a_config_that_computes_something_else_is_refused(depth_run, option):
    with pytest.raises(SystemExit, match='was trained with'):
        mmbanks_command('test', *depth_run, '--cfg-options', f'model.{option}')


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
    options = {'optim_wrapper.accumulative_counts': 2, 'model.backbone.with_cp': True}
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
    subprocess.run([ROOT / 'tools/dist_train.sh', config, '2'], env=env, check=True)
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
