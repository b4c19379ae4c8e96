#!/usr/bin/env bash
# Runs the tests on the original OpenMMLab releases, in an environment of their own.
# Needs micromamba. Not part of `make test`. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$PWD/.venv-openmmlab
if [ ! -e "$prefix/installed" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge --override-channels \
        python=3.10 'mmcv=2.1.0=*cpu*' 'mmengine=0.10' torchvision pip
    "$prefix/bin/pip" install --quiet mmsegmentation==1.2.2 mmpretrain==1.2.0 ftfy regex \
        'opencv-python<4.12' 'numpy<2' 'setuptools<80' pytest hypothesis embreex trimesh
    # The install that docs/own-config.md gives.
    "$prefix/bin/pip" install --quiet av filelock h5py huggingface_hub OpenEXR pillow-heif safetensors timm
    "$prefix/bin/pip" install --quiet --no-deps --editable .
    touch "$prefix/installed"
fi
# Left out: what needs an extra, the fork's fast resume, float16 autocast on a CPU (not in torch
# 2.1), and class weights with ignored pixels, which fail in mmsegmentation 1.2.2 for any head.
left_out='tensorboard or export or skips_exactly or dtype1 or class_weights'
"$prefix/bin/python" -m pytest -k "not ($left_out)" "$@" \
    tests/test_{sampler,datasets,training,segmentation,predict,hostile_weights}.py
