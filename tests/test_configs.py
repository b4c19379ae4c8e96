import re

import pytest
from helpers import CONFIGS, mmbanks_command, shrink_run

from mmbanks.engine.configs import read_config
from mmbanks.engine.runner import BankRunner

NAMES = sorted(
    str(p.relative_to(CONFIGS)) for p in CONFIGS.rglob('*.py') if '_base_' not in p.parts
)


@pytest.mark.parametrize('name', NAMES)
def test_every_config_trains_and_scores(name, data, tmp_path):
    """The real network and pipelines, on small generated images, from random weights."""
    root = read_config(str(CONFIGS / name)).data_root.replace('data', str(data), 1)
    cfg = read_config(str(CONFIGS / name), dict(load_from=None, work_dir=str(tmp_path)), root)
    shrink_run(cfg, steps=1)
    cfg.default_hooks.checkpoint = None
    cfg.val_dataloader = cfg.val_evaluator = cfg.val_cfg = None
    if 'folder' in name:
        cfg.train_dataloader.dataset.unit = cfg.test_dataloader.dataset.unit = 'mm'
    runner = BankRunner.from_cfg(cfg)
    runner.train()
    trainable = [p for p in runner.model.parameters() if p.requires_grad]
    assert all(runner.optim_wrapper.optimizer.state[p] for p in trainable)  # each took a step
    assert 0 < runner.message_hub.get_scalar('train/loss').current() < 1e4
    assert any(key.endswith(('d1', 'mIoU')) for key in runner.test())


def test_data_root_reaches_every_dataset():
    path = str(CONFIGS / 'depth/vits_bank_student_cpu.py')
    for cfg in (read_config(path, data_root='/x'), read_config(path, dict(data_root='/x'))):
        assert [d.data_root for d in cfg.train_dataloader.dataset.datasets] == ['/x', '/x/hypersim']
        assert cfg.test_dataloader.dataset.data_root == '/x/nyu'


def test_configs_are_copied_but_never_over_edits(tmp_path):
    mmbanks_command('configs', tmp_path)
    assert read_config(str(tmp_path / NAMES[0])).model == read_config(str(CONFIGS / NAMES[0])).model
    (tmp_path / NAMES[0]).write_text('edited = True')
    with pytest.raises(SystemExit, match='differs from ours'):
        mmbanks_command('configs', tmp_path)
    assert (tmp_path / NAMES[0]).read_text() == 'edited = True'


def test_no_config_edits_by_position_or_inherits_deeply():
    def levels(path):
        found = re.search(r'^_base_ = (\[.*?\]|\S+)', path.read_text(), re.M | re.S)
        bases = re.findall(r"'(.+?)'", found[1]) if found else ()
        return max((1 + levels(path.parent / base) for base in bases), default=0)

    for path in CONFIGS.rglob('*.py'):
        assert levels(path) <= 3 and not re.search(r'pipeline\[', path.read_text()), path
