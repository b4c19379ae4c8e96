"""What GPUs need. `make test-gpu` runs the tests marked `needs_cuda`; the others run anywhere."""

import math
import os
from types import SimpleNamespace

import pytest
import torch
from helpers import CONFIGS, tiny_config
from mmseg.registry import MODELS
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode

from mmbanks.engine import hardware, jobs
from mmbanks.engine.checkpoint_hook import SKIPPED_STEPS, SafeCheckpointHook
from mmbanks.engine.configs import read_config
from mmbanks.engine.optim import join_groups
from mmbanks.errors import InputError
from mmbanks.io.run_records import read_run
from mmbanks.networks.devices import choose_device
from mmbanks.nn.resampling import resample, resize

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a CUDA GPU')
CUDA = torch.device('cuda')


class SampledDtypes(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ in ('interpolate', 'grid_sample'):
            self.seen.append(args[0].dtype)
        return func(*args, **kwargs or {})


@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16])
def test_a_gpu_resizes_in_float32(dtype):
    with FakeTensorMode(), SampledDtypes() as sampled:
        x = torch.empty(1, 4, 5, 6, device=CUDA, dtype=dtype)
        result = resize(x, (10, 12))
    assert sampled.seen == [torch.float32] and result.dtype == dtype


@pytest.mark.parametrize(
    'major, expected',
    [(7, dict(dtype='float16')), (8, dict(dtype='bfloat16', loss_scale=dict(enabled=False)))],
)
def test_amp_takes_bfloat16_where_it_is_fast(major, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, 'get_device_properties', lambda _: SimpleNamespace(major=major))
    fitted = hardware.fit_optim_wrapper(dict(type='OptimWrapper'), True, CUDA)
    assert fitted == dict(type='AmpOptimWrapper', **expected)
    on_cpu = hardware.fit_optim_wrapper(fitted, False, torch.device('cpu'))
    assert on_cpu == dict(type='CpuAmpOptimWrapper')


def test_loaders_suit_the_device_unless_the_config_says(monkeypatch):
    monkeypatch.setattr(os, 'process_cpu_count', lambda: 6)
    cpu, cuda = torch.device('cpu'), torch.device('cuda')
    assert hardware.fit_loader({}, cuda) == dict(num_workers=6, pin_memory=True)
    assert hardware.fit_loader(dict(num_workers=1), cuda)['num_workers'] == 1
    assert hardware.fit_loader({}, cpu) == dict(num_workers=0)
    assert hardware.fit_loader(dict(persistent_workers=True), cpu)['num_workers'] > 0


def test_joined_groups_take_the_same_step():
    results = []
    for joined in (False, True):
        weights = [torch.ones(2, requires_grad=True) for _ in range(5)]
        rates = 0.1, 0.1, 0.2, 0.2, 0.1
        groups = [dict(params=[w], lr=lr) for w, lr in zip(weights, rates, strict=True)]
        optimizer = torch.optim.AdamW(groups)
        if joined:
            join_groups(optimizer)
            assert [len(group['params']) for group in optimizer.param_groups] == [2, 2, 1]
        torch.stack(weights).sum().backward()
        optimizer.step()
        results.append((weights, optimizer.state_dict()['state']))
    torch.testing.assert_close(*results)


def test_steps_that_the_loss_scaler_skips_are_not_divergence():
    wrapper = SimpleNamespace(loss_scaler=SimpleNamespace(is_enabled=lambda: True))
    hook, runner = (
        SafeCheckpointHook(99),
        SimpleNamespace(iter=0, max_iters=9, optim_wrapper=wrapper),
    )
    for loss in [math.inf, 1.0, *[math.nan] * SKIPPED_STEPS]:
        hook.after_train_iter(runner, 0, outputs=dict(loss=torch.tensor(loss)))
    with pytest.raises(InputError, match='not finite'):
        hook.after_train_iter(runner, 0, outputs=dict(loss=torch.tensor(math.nan)))


def test_a_gpu_without_kernels_is_not_chosen(monkeypatch, capsys):
    def no_kernel(*_, **__):
        raise RuntimeError('CUDA error: no kernel image is available for execution on the device')

    ones = torch.ones
    monkeypatch.setattr(torch, 'ones', lambda *shape, device, **_: ones(*shape))  # it can allocate
    monkeypatch.setattr(torch.cuda, 'is_available', lambda: True)
    monkeypatch.setattr(torch.nn.functional, 'grid_sample', no_kernel)
    assert choose_device(None).type == 'cpu' and 'no kernel image' in capsys.readouterr().err
    for name in ('cuda', 'mps'):
        with pytest.raises(InputError, match=f'device {name} cannot be used'):
            choose_device(name, training=True)


def test_any_kernel_that_is_not_deterministic_is_named():
    torch.use_deterministic_algorithms(True)
    try:
        with (
            pytest.raises(InputError, match=r'cannot hold.*put_'),
            hardware.naming_nondeterminism(),
        ):
            torch.zeros(2).put_(torch.tensor([0]), torch.ones(1))  # the one such kernel on a CPU
    finally:
        torch.use_deterministic_algorithms(False)


def test_repvit_shares_its_statistics_between_gpus():
    backbone = MODELS.build(dict(type='RepViT', arch='m0_9', weights=None))
    norms = {type(part) for part in backbone.modules() if hasattr(part, 'running_mean')}
    assert norms == {torch.nn.SyncBatchNorm}


@needs_cuda
@pytest.mark.parametrize('operation', ['resize', 'resample'])
def test_cuda_gradients_keep_their_accuracy_in_bfloat16(operation):
    x, weights = torch.randn(2, 8, 9, 12).bfloat16(), torch.rand(2, 8, 72, 96).bfloat16()
    gradients = []
    for device, dtype in (('cpu', torch.float64), ('cuda', torch.bfloat16)):
        leaf = x.to(device, dtype).requires_grad_()
        still = torch.zeros(2, 2, 72, 96).to(leaf)
        large = resize(leaf, (72, 96)) if operation == 'resize' else resample(leaf, still, False)
        gradients += torch.autograd.grad(large, leaf, weights.to(leaf))
    torch.testing.assert_close(gradients[1].cpu().double(), gradients[0], rtol=0.01, atol=0)


@needs_cuda
@pytest.mark.parametrize('name', ['depth/vits_bank_nyu.py', 'segmentation/vits_bank_nyu40_cpu.py'])
@pytest.mark.parametrize(
    'options',
    [
        {'precision': 'float32'},
        {'precision': 'bfloat16'},
        {'amp': True},
        {'amp': True, 'optim_wrapper.type': 'AmpOptimWrapper', 'optim_wrapper.dtype': 'float16'},
    ],
    ids=['float32', 'bfloat16', 'amp', 'float16'],
)
def test_cuda_trains_the_real_network_in_each_precision(name, options, data, tmp_path):
    short = {
        'train_cfg.max_iters': 100,
        'default_hooks.logger.interval': 5,
        'log_processor.window_size': 5,
    }
    cfg = read_config(CONFIGS / name, short | options, data / 'nyu')
    best = jobs.train(cfg, work_dir=tmp_path, device='cuda')
    losses = [x for x in read_run(tmp_path).training['loss'].values() if math.isfinite(x)]
    assert losses[-1] < 0.8 * losses[0]
    exact = dict(precision='float32')
    on_gpu, on_cpu = (
        jobs.test(cfg, best, work_dir=tmp_path, device=device, options=exact)
        for device in ('cuda', 'cpu')
    )
    score = 'rmse' if 'rmse' in on_cpu else 'aAcc'
    assert on_gpu[score] == pytest.approx(on_cpu[score], rel=0.02)


@needs_cuda
def test_cuda_names_what_is_not_deterministic(data, tmp_path):
    config = tiny_config(tmp_path, 'depth/vits_bank_nyu.py', data / 'nyu')
    with pytest.raises(InputError, match='cannot hold'):
        jobs.train(config, device='cuda', options={'randomness.deterministic': True})
