#!/usr/bin/env bash
# Runs the tests on the original OpenMMLab releases, in an environment of their own.
# Needs micromamba. Not part of `make test`. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$PWD/.venv-openmmlab
if [ ! -e "$prefix/installed" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge --override-channels \
        python=3.10 'mmcv=2.1.0=*cpu*' 'mmengine=0.10' torchvision pip
    "$prefix/bin/pip" install --quiet mmsegmentation==1.2.2 mmpretrain==1.2.0 ftfy regex pytest hypothesis
    # The install that docs/own-config.md gives.
    "$prefix/bin/pip" install --quiet --no-deps --editable .
    "$prefix/bin/pip" install --quiet h5py huggingface_hub OpenEXR safetensors
    touch "$prefix/installed"
fi
[ $# -gt 0 ] || set -- tests/test_{sampler,datasets,training,segmentation,predict,hostile_weights}.py -k 'not tensorboard'
"$prefix/bin/python" -m pytest "$@"
