"""The method in plain PyTorch. Read it in this order: banks, decoder, sampler, photo_stage.

Shape letters: N batch, C channels, G channel groups, (h, w) an input's size, (H, W) an output's.
"""

from mmbanks.nn.banks import BankedFeatures, Banks
from mmbanks.nn.decoder import BankDecoder, FeatureGate
from mmbanks.nn.photo_stage import PhotoSampler
from mmbanks.nn.probe import recording
from mmbanks.nn.sampler import GuidedSampler

__all__ = [
    'BankDecoder',
    'BankedFeatures',
    'Banks',
    'FeatureGate',
    'GuidedSampler',
    'PhotoSampler',
    'recording',
]
