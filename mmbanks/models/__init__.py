"""The host's adapters over `mmbanks.nn`, with backbones and losses. Importing registers them."""

from mmbanks.imports import quiet_host

with quiet_host():
    from mmseg.registry import MODELS

    from mmbanks.models import backbones, bank_neck, bank_refine_head, estimators, losses
    from mmbanks.nn import GuidedSampler

MODELS.register_module(module=GuidedSampler)
