import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
from helpers import ROOT, tiny_config
from PIL import Image


def python(*args, **options):
    return subprocess.run(
        [sys.executable, *args], check=True, capture_output=True, text=True, **options
    )


def test_help_imports_nothing_heavy():
    run = python('-X', 'importtime', '-m', 'mmbanks', '--help')
    imported = {line.rpartition('|')[2].strip() for line in run.stderr.splitlines()}
    assert 'predict' in run.stdout and 'argparse' in imported
    assert not imported & {'torch', 'mmengine', 'numpy', 'cv2'}


def test_importing_mmbanks_is_light_and_silences_the_hub():
    script = (
        'import sys, mmbanks\n'
        "assert not {'torch', 'numpy'} & set(sys.modules) and 'train' in dir(mmbanks)\n"
        'from huggingface_hub import constants\n'
        'assert constants.HF_HUB_DISABLE_TELEMETRY'
    )
    python('-c', script, env={k: v for k, v in os.environ.items() if 'TELEMETRY' not in k})


def test_the_hub_is_reached_under_an_endless_timeout(tmp_path):
    (tmp_path / 'a').write_text('reached')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(('127.0.0.1', 0), handler) as server:
        Thread(target=server.handle_request, daemon=True).start()
        script = (
            'import mmbanks\n'
            'from huggingface_hub import constants, get_session\n'
            f"url = 'http://127.0.0.1:{server.server_port}/a'\n"
            'print(get_session().get(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).text)'
        )
        env = dict(os.environ, HF_HUB_ETAG_TIMEOUT='1500000000', NO_PROXY='127.0.0.1')
        assert python('-c', script, env=env).stdout == 'reached\n'


def test_the_wheel_works_outside_the_checkout(tmp_path, data):
    unwanted = shutil.ignore_patterns('.*', 'data', 'work_dirs', 'build', '*.egg-info')
    source, site = shutil.copytree(ROOT, tmp_path / 'source', ignore=unwanted), tmp_path / 'site'
    python('-m', 'pip', 'wheel', '--no-deps', '--no-build-isolation', '-w', tmp_path, source)
    python('-m', 'pip', 'install', '--no-deps', '--target', site, next(tmp_path.glob('*.whl')))
    shutil.rmtree(source)
    installed = dict(cwd=tmp_path, env=dict(os.environ, PYTHONPATH=str(site)))
    assert python('-c', 'import mmbanks; print(mmbanks.__file__)', **installed).stdout.startswith(
        str(site)
    )

    command = site / 'bin' / 'mmbanks'
    run = python(command, 'predict', data / 'folder/images/room_0000.png', '-o', 'out', **installed)
    assert len(run.stdout.splitlines()) == 1 and 'Warning' not in run.stderr
    nearness = np.load(tmp_path / 'out/room_0000.png.depth.npy')
    truth = np.asarray(Image.open(data / 'folder/depths/room_0000.png'))
    assert np.corrcoef(nearness.ravel(), 1 / truth.ravel())[0, 1] > 0.9
    python(command, 'configs', 'configs', **installed)
    assert (tmp_path / 'configs/_base_/models/vits.py').exists()
    python(
        command,
        'train',
        tiny_config(tmp_path, 'depth/vits_bank_nyu_cpu.py', data / 'nyu'),
        **installed,
    )
    assert (tmp_path / 'work/iter_4.pth').exists()


def test_sigterm_runs_the_clean_up():
    script = """
import signal
from mmbanks.cli import configs, main

def run(_):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        print('cleaned')

configs.run = run
main.main(['configs', 'unused'])
"""
    run = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (143, 'cleaned\n')
