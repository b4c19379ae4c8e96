"""The host's adapters over our networks, with backbones and losses. Importing registers them."""

from mmbanks.imports import quiet_host

with quiet_host():
    from mmseg.registry import MODELS

    from mmbanks.models import backbones, bank_refine_head, estimators, losses
    from mmbanks.networks.neck import BankNeck
    from mmbanks.nn import GuidedSampler

MODELS.register_module(module=BankNeck)
MODELS.register_module(module=GuidedSampler)
