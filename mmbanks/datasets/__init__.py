"""Datasets and their transforms. Importing registers them."""

from mmbanks.imports import quiet_host

with quiet_host():
    from . import (
        folder,
        hypersim,
        irs,
        kitti,
        loading,
        mixture,
        nyu,
        pseudo_labels,
        transforms,
        views,
    )
