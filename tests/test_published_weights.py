import re

import numpy as np
import pytest
import timm
import torch
import transformers
from helpers import TINY_PYRAMID, TINY_VIT, mmbanks_command, relative_error, save_image, tiny_model
from mmseg.registry import MODELS
from safetensors.torch import load_file, save_file

import mmbanks
from mmbanks.errors import InputError
from mmbanks.io.depth_files import read_png16
from mmbanks.models.loading import load_model
from mmbanks.networks.loading import load_into, read_model
from mmbanks.networks.precision import set_precision
from mmbanks.scenes import render_scene
from mmbanks.weights.sources import locate

SMALL = 'facebook/dinov2-small'


def encoder(**options):
    model = MODELS.build(options)
    model.init_weights()
    set_precision(model, 'float32')
    model.eval()
    return model


@pytest.mark.parametrize('shape', [(518, 518), (238, 308)])
@torch.no_grad()
def test_real_dinov2_matches_transformers(shape):
    x = torch.from_numpy(render_scene(0, *shape)[0]).permute(2, 0, 1)[None] / 64 - 2
    reference = transformers.Dinov2Backbone.from_pretrained(SMALL, out_indices=[3, 6, 9, 12]).eval()
    model = encoder(type='DINOv2', arch='small', weights=SMALL)
    assert max(map(relative_error, model(x), reference(x).feature_maps, strict=True)) < 1e-4


def test_local_folder_loads_and_faults_are_named(tmp_path):
    state = load_file(locate(SMALL))
    save_file(state, file := tmp_path / 'model.safetensors')
    options = dict(type='DINOv2', arch='small', weights=str(tmp_path))
    assert encoder(**options).ln1.weight.equal(state['layernorm.weight'])
    with pytest.raises(InputError, match='of another shape'):
        encoder(**{**options, 'arch': TINY_VIT, 'out_indices': [0]})
    state['renamed'] = state.pop('layernorm.bias')
    save_file(state, file)
    with pytest.raises(InputError, match=r'1 missing \(such as ln1.bias\); 1 unexpected'):
        encoder(**options)
    file.write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(InputError, match='cannot read the weights'):
        encoder(**options)


def test_unreachable_hub_is_named(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr('huggingface_hub.hf_hub_download', offline)
    with pytest.raises(InputError, match='could not be fetched'):
        encoder(type='DINOv2', arch=TINY_VIT, out_indices=[0], weights='someone/model')


@torch.no_grad()
def test_repvit_loads_a_timm_classifier(tmp_path):
    classifier, x = timm.create_model('repvit_m1_1').eval(), torch.randn(1, 3, 64, 96)
    save_file(classifier.state_dict(), tmp_path / 'model.safetensors')
    maps = encoder(type='RepViT', arch='m1_1', weights=str(tmp_path))(x)
    assert relative_error(maps[-1], classifier.forward_features(x)) < 1e-5


def random_depth_anything(folder, layers=4, taps=(1, 2, 3, 4), width=32, heads=2, **options):
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=width, num_hidden_layers=layers, num_attention_heads=heads, mlp_ratio=2,
        image_size=518, out_indices=list(taps), reshape_hidden_states=False,
    )  # fmt: skip
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=width,
        neck_hidden_sizes=TINY_PYRAMID,
        fusion_hidden_size=16,
        **options,
    )
    model = transformers.DepthAnythingForDepthEstimation(config).eval()
    for parameter in model.parameters():  # the default start gives a constant output
        parameter.data += torch.randn_like(parameter) * 0.1
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(folder)
    transformers.DPTImageProcessor(size=dict(height=56, width=70)).save_pretrained(folder)
    return model


def in_the_original_format(state):
    """Written from the published key names, apart from the converter."""
    state, original = dict(state), {}
    for key in [key for key in state if '.query.' in key]:
        parts = [state.pop(key.replace('query', name)) for name in ('query', 'key', 'value')]
        state[key.replace('attention.attention.query', 'attn.qkv')] = torch.cat(parts)
    for key, value in state.items():
        for ours, theirs in [
            ('backbone.embeddings.position_embeddings', 'pretrained.pos_embed'),
            ('backbone.embeddings.patch_embeddings.projection', 'pretrained.patch_embed.proj'),
            ('backbone.embeddings', 'pretrained'),
            ('backbone.encoder.layer', 'pretrained.blocks'),
            ('backbone.layernorm', 'pretrained.norm'),
            ('attention.output.dense', 'attn.proj'),
            (r'layer_scale(\d).lambda1', r'ls\1.gamma'),
            (r'neck.reassemble_stage.layers.(\d).projection', r'depth_head.projects.\1'),
            (r'neck.reassemble_stage.layers.(\d).resize', r'depth_head.resize_layers.\1'),
            (r'neck.convs.(\d)', lambda m: f'depth_head.scratch.layer{int(m[1]) + 1}_rn'),
            (
                r'neck.fusion_stage.layers.(\d)',
                lambda m: f'depth_head.scratch.refinenet{4 - int(m[1])}',
            ),
            (r'residual_layer(\d).convolution', r'resConfUnit\1.conv'),
            ('projection', 'out_conv'),
            ('^head.conv1', 'depth_head.scratch.output_conv1'),
            ('^head.conv2', 'depth_head.scratch.output_conv2.0'),
            ('^head.conv3', 'depth_head.scratch.output_conv2.2'),
        ]:
            key = re.sub(ours, theirs, key)
        original[key] = value
    return original


@pytest.mark.parametrize('shape', [(70, 70), (98, 126)])
@pytest.mark.parametrize('original', [False, True])
@torch.no_grad()
def test_depth_anything_parity_with_and_without_banks(tmp_path, shape, original):
    reference, source = random_depth_anything(tmp_path), tmp_path
    if original:
        torch.save(
            in_the_original_format(load_file(tmp_path / 'model.safetensors')),
            source := tmp_path / 'v2.pth',
        )
    x = torch.randn(2, 3, *shape)
    expected = reference(x).predicted_depth
    assert expected.std() > 0.02 * expected.max() > 0
    banked = tiny_model('depth/vits_bank_nyu_finetune.py').eval()
    load_into(banked, read_model(source), source)
    for model in (load_model(source)[0], banked):
        set_precision(model, 'float32')
        assert relative_error(model(x)[:, 0], expected) < 1e-4


@pytest.mark.parametrize(
    'name, taps',
    [('depth_anything_vits14.pth', (9, 10, 11, 12)), ('depth_anything_v2_vits.pth', (3, 6, 9, 12))],
)
@torch.no_grad()
def test_v1_and_v2_read_their_own_blocks(tmp_path, name, taps):
    reference = random_depth_anything(tmp_path / 'hf', 12, taps, width=64, heads=1)
    state = in_the_original_format(load_file(tmp_path / 'hf/model.safetensors'))
    torch.save(state, tmp_path / name)
    model, x = load_model(tmp_path / name)[0], torch.randn(1, 3, 70, 70)
    set_precision(model, 'float32')
    assert relative_error(model(x)[:, 0], reference(x).predicted_depth) < 1e-4
    with pytest.raises(InputError, match='Put v1 or v2 in its name'):
        load_model((tmp_path / name).rename(tmp_path / 'tuned_on_nyuv2.pth'))


def test_a_changed_encoder_is_named(tmp_path, monkeypatch):
    (tmp_path / 'model.safetensors').write_bytes(b'other weights')
    monkeypatch.setattr(
        'huggingface_hub.hf_hub_download', lambda *_, **__: tmp_path / 'model.safetensors'
    )
    with pytest.raises(InputError, match='SHA-256 differs'):
        mmbanks.load('depth-vits-nyu')


def test_a_changed_hub_teacher_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr('huggingface_hub.hf_hub_download', lambda _, name, **__: tmp_path / name)
    photo = save_image(tmp_path / 'photos' / 'a.png', render_scene(0, 60, 80)[0])
    label = 'label', photo.parent, '-o', tmp_path / 'labels', '--teacher', 'a/b', '--size', 28
    model = random_depth_anything(tmp_path)
    mmbanks_command(*label)
    model.head.conv3.bias.data += 1
    model.save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match='their weights differ'):
        mmbanks_command(*label)


def test_the_short_name_of_depth_anything(tmp_path, monkeypatch):
    asked = set()

    def download(repo, name, **_):
        asked.add(repo)
        return tmp_path / name

    monkeypatch.setattr('huggingface_hub.hf_hub_download', download)
    random_depth_anything(tmp_path)
    photo = render_scene(0, 60, 80)[0]
    short, local = (mmbanks.load(m, size=28)(photo) for m in ('depth-anything-v2-small', tmp_path))
    assert asked == {'depth-anything/Depth-Anything-V2-Small-hf'}
    assert (short.depth == local.depth).all() and short.made_by[
        'model'
    ] == 'depth-anything-v2-small'


def test_banks_added_to_depth_anything_start_to_learn(tmp_path):
    random_depth_anything(tmp_path)
    model = tiny_model('depth/vits_bank_nyu_finetune.py')
    load_into(model, read_model(tmp_path), tmp_path)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.randn(1, 3, 70, 70)).std().backward()
        optimizer.step()
    assert all(p.grad.any() for name, p in model.named_parameters() if 'bank' in name)


def test_depth_anything_is_never_taken_for_metres(tmp_path):
    random_depth_anything(tmp_path)
    assert (
        mmbanks.load(tmp_path, size=28)(np.zeros((9, 9, 3), np.uint8)).kind
        == 'relative_inverse_depth'
    )
    with pytest.raises(InputError, match='no banks'):
        mmbanks.load(tmp_path).plot_banks(np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(InputError, match="need a head with output='relative_inverse_depth'"):
        load_into(tiny_model(), read_model(tmp_path), tmp_path)


def test_a_metric_transformers_model_teaches_inverse_depth(tmp_path):
    random_depth_anything(
        teacher := tmp_path / 'teacher', depth_estimation_type='metric', max_depth=20
    )
    with pytest.raises(InputError, match='metric Depth Anything'):
        mmbanks.load(teacher)
    photo = save_image(tmp_path / 'photos' / 'a.png', render_scene(0, 60, 80)[0])
    mmbanks_command('label', photo.parent, '-o', tmp_path / 'labels', '--teacher', teacher)
    metres = transformers.pipeline('depth-estimation', model=str(teacher))(str(photo))[
        'predicted_depth'
    ]
    assert relative_error(read_png16(tmp_path / 'labels' / 'a.png.png')[0], 1 / metres) < 1e-4
    options = '--teacher', teacher, '--precision', 'bfloat16'
    mmbanks_command('label', photo.parent, '-o', tmp_path / 'lowered', *options)
    assert 1e-4 < relative_error(read_png16(tmp_path / 'lowered/a.png.png')[0], 1 / metres) < 0.1
