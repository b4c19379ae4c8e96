import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx_ir
import pytest
import torch
import torch.nn.functional as F
from helpers import CONFIGS, mmbanks_command, relative_error

import mmbanks
from mmbanks.engine.configs import read_config
from mmbanks.errors import InputError
from mmbanks.inference import int8
from mmbanks.inference.onnx_runtimes import (
    OnnxRuntime,
    OpenVinoRuntime,
    import_onnxruntime,
    import_openvino,
)
from mmbanks.models.loading import build_model
from mmbanks.nn.resampling import resample
from mmbanks.scenes import render_scene, write_scenes
from mmbanks.weights.checkpoints import write_checkpoint
from mmbanks.weights.description import Description

PHOTO = render_scene(0, 90, 300)[0]


def watched_command(*args):
    """Its output, with a line for each use of a socket, and then the heavy modules it imported."""
    script = (
        'import sys\n'
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and print(event))\n"
        'from mmbanks.cli.main import main\n'
        'main(sys.argv[1:])\n'
        "print([n for n in ('torch', 'mmseg', 'openvino_telemetry') if sys.modules.get(n)])"
    )
    run = subprocess.run([sys.executable, '-c', script, *args], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, '')
    return run.stdout.splitlines()


@pytest.fixture(scope='module')
def exported(joint_run, tmp_path_factory):
    """(checkpoint, export) of a model whose offsets are large enough to matter."""
    folder = tmp_path_factory.mktemp('export')
    content = torch.load(joint_run[1])
    for key, value in content['state_dict'].items():
        if key.endswith(('offset.weight', 'offset.bias')):
            value.normal_(std=3, generator=torch.Generator().manual_seed(0))
    torch.save(content, folder / 'a.pth')
    mmbanks_command('export', folder / 'a.pth', '-o', folder / 'a.onnx')
    return folder / 'a.pth', folder / 'a.onnx'


@pytest.mark.parametrize('runtime', ['onnxruntime', 'openvino'])
def test_an_export_predicts_as_pytorch_does(exported, runtime):
    expected = mmbanks.load(exported[0], precision='float32')(PHOTO)
    predictor = mmbanks.load(exported[1], runtime=runtime, precision='float32')
    for actual in predictor.predict([predictor.prepare(PHOTO)] * 2, [PHOTO] * 2):
        assert actual.kind == 'metres' and relative_error(actual.depth, expected.depth) < 1e-4
        assert (actual.labels == expected.labels).mean() > 0.999
    assert 16 <= onnx.load(exported[1]).opset_import[0].version <= 18
    assert b'site-packages' not in exported[1].read_bytes()


def under_openvinos_defaults(path, photos):
    """As a user's own code would run the file."""
    return import_openvino().compile_model(path, 'CPU')(photos)


def test_openvinos_defaults_keep_positions_and_make_no_bands(exported):
    exact = mmbanks.load(exported[0], precision='float32', size=280)
    photos = exact.prepare(PHOTO)[None]
    expected, actual = exact.runtime(photos), under_openvinos_defaults(exported[1], photos)
    assert relative_error(actual['logits'], expected['logits']) < 0.05
    assert len(np.unique(actual['depth'])) > 50_000
    assert 'GridSample' not in {node.op_type for node in onnx.load(exported[1]).graph.node}


def test_half_precision_keeps_stripes_in_place_on_a_wide_map(tmp_path):
    class Sampling(torch.nn.Module):
        def forward(self, x):
            moved = resample(x, x.new_full((1, 2, 2, 2048), 0.75), False)
            return F.conv2d(moved, torch.eye(4)[..., None, None])  # so that all before is lowered

    stripes = (torch.arange(1024.0) % 2).repeat(1, 4, 2, 1)
    torch.onnx.export(Sampling().eval(), (stripes,), tmp_path / 'a.onnx', dynamo=True)
    actual = under_openvinos_defaults(tmp_path / 'a.onnx', stripes.numpy())[0]
    assert relative_error(actual, Sampling()(stripes)) < 0.01


def test_a_fixed_shape_keeps_its_offsets_on_openvino(exported, tmp_path):
    """OpenVINO fuses the operations of a fixed graph, which it does not for any other."""
    exact = mmbanks.load(exported[0], precision='float32')
    photos = exact.prepare(PHOTO)[None]
    path = mmbanks.export(exported[0], tmp_path / 'a.onnx', shape=photos.shape[1:3])
    expected, actual = exact.runtime(photos), OpenVinoRuntime(path, 'float32')(photos)
    assert max(relative_error(actual[name], expected[name]) for name in expected) < 1e-4


def test_a_fixed_shape(depth_run, tmp_path):
    cfg = read_config(depth_run[0])  # without the photo stage, the graph resizes its depth
    cfg.model.decode_head.photo_stage = False
    model, source = build_model(cfg), tmp_path / 'a.pth'
    description = Description.from_config(cfg, model, {})
    write_checkpoint(source, description, dict(state_dict=model.state_dict()))
    mmbanks_command('export', source, '-o', path := tmp_path / 'a.onnx', '--shape', 56, 182)
    expected = mmbanks.load(source, precision='float32')(PHOTO).depth
    for runtime in ('onnxruntime', 'openvino'):
        predictor = mmbanks.load(path, runtime=runtime, precision='float32')
        predictor.batch_size = 2
        assert relative_error(predictor([PHOTO, PHOTO])[1].depth, expected) < 1e-4
        with pytest.raises(InputError, match='would distort'):
            predictor(PHOTO[:, :90])
    assert len(np.unique(under_openvinos_defaults(path, predictor.prepare(PHOTO)[None])[0])) > 3000
    with pytest.raises(InputError, match='fixed size 56'):
        mmbanks.load(path, size=70)
    for shape, message in ((56, 60), 'multiples of 14'), ((70, 70), 'metres hold at a short side'):
        with pytest.raises(InputError, match=message):
            mmbanks.export(source, path, shape=shape)


def test_an_export_on_a_gpu_never_falls_back_in_silence(exported, monkeypatch):
    onnxruntime, asked = import_onnxruntime(), []
    session = onnxruntime.InferenceSession

    def on_the_cpu(model, providers):
        asked.extend(providers)
        return session(model, providers=providers[-1:])

    monkeypatch.setattr(onnxruntime, 'get_available_providers', lambda: ['CUDAExecutionProvider'])
    monkeypatch.setattr(onnxruntime, 'InferenceSession', on_the_cpu)
    with pytest.raises(InputError, match='onnxruntime-gpu'):
        mmbanks.load(exported[1], device='cuda:1')
    assert asked[0] == ('CUDAExecutionProvider', dict(device_id=1, use_tf32=1))
    with pytest.raises(InputError, match='cannot run on cuda under openvino'):
        mmbanks.load(exported[1], device='cuda', runtime='openvino')


@pytest.mark.parametrize('runtime', ['onnxruntime', 'openvino'])
def test_running_an_export_needs_no_torch_and_no_network(exported, runtime, tmp_path, data):
    options = '-o', tmp_path, '--model', exported[1], '--runtime', runtime
    assert watched_command('predict', data / 'folder/images', *options)[1:] == ['[]']


def test_repvit_is_folded(tmp_path):
    options = {
        'model.backbone.arch': 'm0_9',
        'model.neck.bank_channels': 16,
        'model.decode_head.channels': 16,
    }
    options |= {f'model.{part}.in_channels': [48, 96, 192, 384] for part in ('neck', 'decode_head')}
    cfg = read_config(str(CONFIGS / 'depth/repvit-m1_bank_nyu.py'), options)
    model = build_model(cfg)
    write_checkpoint(
        tmp_path / 'a.pth',
        Description.from_config(cfg, model, {}),
        dict(state_dict=model.state_dict()),
    )
    mmbanks_command('export', tmp_path / 'a.pth', '-o', tmp_path / 'a.onnx')
    nodes = [node.op_type for node in onnx.load(tmp_path / 'a.onnx').graph.node]
    assert 'BatchNormalization' not in nodes
    assert nodes.count('Conv') < sum(isinstance(m, torch.nn.Conv2d) for m in model.modules())


@pytest.mark.parametrize('runtime', [OnnxRuntime, OpenVinoRuntime])
def test_a_wrong_export_is_not_kept(runtime, exported, tmp_path, monkeypatch):
    def spoilt(*args, run=runtime.__call__):
        outputs = run(*args)
        return outputs | dict(depth=outputs['depth'] * 1.01)

    program = torch.onnx.ONNXProgram(onnx_ir.load(exported[1]), None)
    monkeypatch.setattr(torch.onnx, 'export', lambda *_, **__: program)  # tracing takes a minute
    monkeypatch.setattr(runtime, '__call__', spoilt)
    with pytest.raises(SystemExit, match=f'On {runtime.name}, .* differs from PyTorch by 0.01 '):
        mmbanks_command('export', exported[0], '-o', tmp_path / 'a.onnx')
    assert not list(tmp_path.iterdir())


def test_publishing_keeps_a_trained_encoder(depth_run, tmp_path):
    assert mmbanks.export(depth_run[1], tmp_path / 'a.safetensors') == tmp_path / 'a.safetensors'
    published, trained = (
        mmbanks.load(p, precision='float32')(PHOTO)
        for p in (tmp_path / 'a.safetensors', depth_run[1])
    )
    assert relative_error(published.depth, trained.depth) < 1e-3
    assert (tmp_path / 'a.safetensors').stat().st_size < 0.6 * depth_run[1].stat().st_size


@pytest.mark.parametrize('runtime', ['onnxruntime', 'openvino', None])
def test_threads_get_their_own_results(exported, runtime):
    predictor = mmbanks.load(exported[bool(runtime)], runtime=runtime, precision='float32')
    photos = [np.roll(PHOTO[:, : 120 + 40 * (n % 2)], 20 * n, axis=1) for n in range(4)]
    expected = [predictor(photo).depth for photo in photos]
    with ThreadPoolExecutor(4) as pool:
        for index, result in enumerate(pool.map(predictor, photos * 8)):
            assert relative_error(result.depth, expected[index % 4]) < 1e-5


def test_an_export_has_no_banks_to_show(exported):
    with pytest.raises(InputError, match='Use the checkpoint'):
        mmbanks.load(exported[1], runtime='onnxruntime').plot_banks(PHOTO)


@pytest.fixture(scope='module')
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp('photos')
    write_scenes(folder, range(8), 60, 90)
    return folder / 'images'


def test_int8_is_near_the_model_and_uses_no_network(depth_run, photos, tmp_path):
    path = tmp_path / 'a.onnx'
    options = '-o', path, '--int8', photos, '--shape', '56', '84'
    lines = watched_command('export', depth_run[1], *options)
    assert 'held-out' in lines[0] and 'telemetry' not in lines[1] and len(lines) == 2
    graph = onnx.load(path).graph
    assert onnx.TensorProto.INT8 in {w.data_type for w in graph.initializer}
    rounded = [node.input[0] for node in graph.node if node.op_type == 'DequantizeLinear']
    assert any('.backbone.' in name for name in rounded)
    assert not any('.neck.' in name or '.decode_head.' in name for name in rounded)
    expected = mmbanks.load(depth_run[1], precision='float32')(PHOTO[:, :135]).depth
    for runtime in ('onnxruntime', 'openvino'):
        actual = mmbanks.load(path, runtime=runtime)(PHOTO[:, :135]).depth
        assert 1e-5 < relative_error(actual, expected) < 0.02


@pytest.mark.parametrize('output, name', [('depth', 'depth'), ('logits', 'classes')])
def test_int8_that_changes_too_much_is_refused(exported, photos, output, name, monkeypatch):
    def spoilt(photos):
        outputs = OnnxRuntime(exported[1])(photos)
        return outputs | {output: outputs[output] * (1.05 if output == 'depth' else -1)}

    monkeypatch.setattr(int8, '_quantise', lambda *_: None)
    monkeypatch.setattr(int8, 'OpenVinoRuntime', lambda path: spoilt)
    share = '5.0%' if output == 'depth' else '100.0%'
    with pytest.raises(InputError, match=f'changes the {name} of the held-out photos by {share}'):
        int8.round_to_int8(exported[1], int8.choose_photos(photos))


def test_int8_needs_photos_and_onnx(depth_run, data, photos, tmp_path):
    with pytest.raises(InputError, match=r'at least 8 photos .* has 4'):
        mmbanks.export(depth_run[1], tmp_path / 'a.onnx', int8=data / 'folder/images')
    with pytest.raises(InputError, match=r'only to an \.onnx'):
        mmbanks.export(depth_run[1], tmp_path / 'a.safetensors', int8=photos)


def test_int8_names_a_photo_that_a_fixed_shape_would_distort(depth_run, photos, tmp_path):
    with pytest.raises(InputError, match=f'would distort {re.escape(str(photos))}'):
        mmbanks.export(depth_run[1], tmp_path / 'a.onnx', shape=(84, 56), int8=photos)
