import re
import runpy
import sys
from pathlib import Path

import mmseg
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import (
    ROOT,
    last_scores,
    mmbanks_command,
    relative_error,
    save_image,
    tiny_config,
    tiny_model,
)
from mmengine import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.structures import PixelData
from mmseg.apis import inference_model, init_model
from mmseg.structures import SegDataSample

import mmbanks
from mmbanks.engine import jobs
from mmbanks.inference.torch_runtime import PhotoNetwork
from mmbanks.io.photos import read_photo
from mmbanks.models.loading import build_model, load_model
from mmbanks.networks.loading import read_model
from mmbanks.networks.precision import set_precision
from mmbanks.weights.checkpoints import write_checkpoint
from mmbanks.weights.description import Description

SEG = 'segmentation/vits_bank_nyu40.py'
HOST = Path(mmseg.__file__).parent / '.mim'


def batch(classes, shape=(56, 70), void=255):
    labels = torch.randint(classes, (2, *shape))
    labels[:, :9] = void
    return (
        torch.randn(2, 3, *shape),
        labels,
        [SegDataSample(gt_sem_seg=PixelData(data=y[None])) for y in labels],
    )


def full_logits(model, x):
    return F.interpolate(model(x), x.shape[2:], mode='bilinear')


def test_class_weights_ignore_index_and_several_losses():
    weights = [1.0, 2.0, 0.5]
    losses = [
        dict(type='CrossEntropyLoss', class_weight=weights),
        dict(type='LovaszLoss', reduction='none'),
    ]
    model = tiny_model(
        SEG,
        **{
            'decode_head.num_classes': 3,
            'decode_head.ignore_index': 7,
            'decode_head.loss_decode': losses,
        },
    ).eval()
    x, labels, samples = batch(3, void=7)
    result = model.loss(x, samples)
    expected = F.cross_entropy(full_logits(model, x), labels, torch.tensor(weights), ignore_index=7)
    torch.testing.assert_close(result['decode.loss_ce'], expected)
    assert 0 < result['decode.loss_lovasz'] < 1


def test_two_classes_in_one_channel():
    head = dict(
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(use_sigmoid=True, avg_non_ignore=True),
    )
    model = tiny_model(SEG, decode_head=head).eval()
    set_precision(model, 'float32')
    x, labels, samples = batch(2)
    model.decode_head.conv_seg.bias.data -= model(x).median().detach()
    logits = full_logits(model, x)[:, 0]
    expected = F.binary_cross_entropy_with_logits(logits[:, 9:], labels[:, 9:].float())
    torch.testing.assert_close(model.loss(x, samples)['decode.loss_ce'], expected)
    assert model.predict(x)[0].pred_sem_seg.data[0].bool().equal(logits[0] > 0)
    network = PhotoNetwork(
        model,
        Description.from_config(Config(dict(model=dict(backbone={}))), model, dict(classes='ab')),
    )
    assert network(x.flip(1).permute(0, 2, 3, 1))['logits'].argmax(1).bool().equal(logits > 0)


def test_a_stock_auxiliary_head_reads_the_pyramid():
    model = tiny_model(
        SEG,
        auxiliary_head=dict(type='FCNHead', in_channels=16, in_index=2, channels=8, num_classes=40),
    )
    x, _, samples = batch(40)
    model.loss(x, samples)['aux.loss_ce'].backward()
    assert model.neck.reassemble[2][0].weight.grad.any()


@pytest.mark.parametrize(
    'name', [SEG, 'depth/vits_bank_nyu.py', 'segmentation/vits_bank_nyu40_joint.py']
)
@torch.no_grad()
def test_sliding_windows_average_their_overlap(name):
    model = tiny_model(
        name, test_cfg=dict(mode='slide', crop_size=(28, 28), stride=(14, 14))
    ).eval()
    x = torch.randn(1, 3, 28, 42)
    slid, left, right = (model.predict(part)[0] for part in (x, x[..., :28], x[..., 14:]))
    keys = [key for key in ('seg_logits', 'pred_depth_map') if key in slid]
    assert len(keys) == 1 + ('joint' in name)
    for key in keys:
        overlap = (left.get(key).data[..., 14:] + right.get(key).data[..., :14]) / 2
        torch.testing.assert_close(slid.get(key).data[..., 14:28], overlap)


def test_tta_iou_and_pictures(class_run, data, tmp_path):
    mmbanks_command(
        'test',
        *class_run,
        '--tta',
        '--work-dir',
        tmp_path,
        '--out',
        tmp_path / 'out',
        '--show-dir',
        tmp_path / 'show',
    )
    predictor, hits = mmbanks.load(class_run[1], precision='float32'), []
    for path in sorted((tmp_path / 'out').glob('*.png')):
        labels = read_photo(path)[..., 0]
        hits.append((labels == read_photo(data / 'nyu/labels40/test' / path.name)[..., 0]).mean())
    small = predictor.prepare(read_photo(data / 'nyu/images/test' / f'{path.stem}.jpg'))
    plain, mirrored = F.interpolate(
        torch.tensor(predictor.runtime(np.stack([small, small[:, ::-1]]))['logits']),
        (480, 640),
        mode='bilinear',
    ).softmax(1)
    assert ((plain + mirrored.flip(2)).argmax(0).numpy() == labels).mean() > 0.999
    assert last_scores(tmp_path)['aAcc'] == pytest.approx(100 * np.mean(hits), abs=0.01)
    assert len(list((tmp_path / 'show').rglob('classes_*.png'))) == 3


def test_masks_of_one_name_in_several_folders_are_all_saved(class_run, tmp_path):
    for folder in 'abc':
        save_image(tmp_path / 'images' / folder / '1.png', np.zeros((30, 40, 3), np.uint8))
        save_image(tmp_path / 'masks' / folder / '1.png', np.zeros((30, 40), np.uint8))
    own = dict(
        type='FolderDataset', split='all', classes=read_model(class_run[1])['description'].classes
    )
    options = {f'test_dataloader.dataset.{key}': value for key, value in own.items()}
    out = tmp_path / 'out'
    jobs.test(*class_run, work_dir=tmp_path, data_root=tmp_path, options=options, out=out)
    assert sorted(path.parent.name for path in out.rglob('*.png')) == ['a', 'b', 'c']


@pytest.mark.parametrize(
    'backbone, channels',
    [
        (dict(type='ResNet', depth=18), [64, 128, 256, 512]),
        (dict(type='SwinTransformer', depths=(1, 1, 1, 1)), [96, 192, 384, 768]),
        (
            dict(
                type='MixVisionTransformer',
                embed_dims=32,
                num_layers=[1] * 4,
                num_heads=[1, 2, 5, 8],
            ),
            [32, 64, 160, 256],
        ),
        (
            dict(
                type='mmpretrain.ConvNeXt',
                arch='atto',
                out_indices=[0, 1, 2, 3],
                gap_before_final_norm=False,
            ),
            [40, 80, 160, 320],
        ),
    ],
)
def test_any_four_level_backbone(backbone, channels, tmp_path):
    parts = dict(
        neck=dict(type='BankNeck', in_channels=channels),
        decode_head=dict(type='BankRefineHead', in_channels=channels, num_classes=5),
    )
    cfg = Config(
        dict(
            model=dict(
                type='EncoderDecoder', backbone=backbone, test_cfg=dict(mode='whole'), **parts
            )
        )
    )
    model = build_model(cfg)
    x, _, samples = batch(5, (65, 97))
    model.loss(x, samples)['decode.loss_ce'].backward()
    assert all(p.grad is not None for p in model.parameters())
    content = dict(state_dict=model.state_dict())
    write_checkpoint(tmp_path / 'a.pth', Description.from_config(cfg, model, {}), content)
    assert load_model(tmp_path / 'a.pth')[0](x).equal(model.eval()(x))


@pytest.mark.parametrize('parts', [1, 2])
def test_the_guides_example(parts, tmp_path):
    examples = re.findall(r'```python\n(.*?)```', (ROOT / 'docs/own-config.md').read_text(), re.S)
    (path := tmp_path / 'example.py').write_text(''.join(examples[:parts]))
    model = revert_sync_batchnorm(build_model(Config.fromfile(path)))
    x, _, samples = batch(150, (64, 64))
    losses = model.loss(x, samples)
    assert losses['decode.loss_ce'] > 1 and 'aux.loss_ce' in losses
    losses['decode.loss_ce'].backward()
    assert model.neck.sampling_bank.reduce.weight.grad.any()
    assert (model.decode_head.photo_sampler is not None) == (parts == 2)


@pytest.mark.parametrize(
    'name, score',
    [('segmentation/vits_bank_nyu40_cpu.py', 'aAcc'), ('depth/vits_bank_nyu_cpu.py', 'rmse')],
)
def test_the_hosts_own_tools(name, score, data, tmp_path, monkeypatch):
    config, best = tiny_config(tmp_path, name, data / 'nyu'), tmp_path / 'work' / 'best.pth'
    for tool, args in (('train', []), ('test', [best, '--work-dir', tmp_path / 'host'])):
        monkeypatch.setattr(sys, 'argv', [tool, str(config), *map(str, args)])
        runpy.run_path(str(HOST / 'tools' / f'{tool}.py'), run_name='__main__')
    mmbanks_command(
        'test', config, best, '--work-dir', tmp_path / 'ours', '--cfg-options', 'precision=auto'
    )
    assert last_scores(tmp_path / 'host')[score] == last_scores(tmp_path / 'ours')[score]


def test_the_hosts_inference_api_agrees_with_ours(joint_run, data):
    photo = data / 'nyu/images/test/nyu_00024.jpg'
    ours = mmbanks.load(joint_run[1], precision='float32')(photo)
    model = init_model(*map(str, joint_run), device='cpu')
    set_precision(model, 'float32')
    for image in (str(photo), read_photo(photo)[..., ::-1].copy()):
        theirs = inference_model(model, image)
        assert relative_error(theirs.pred_depth_map.data[0], ours.depth) < 1e-5
        assert (theirs.pred_sem_seg.data[0].numpy() == ours.labels).mean() > 0.999
