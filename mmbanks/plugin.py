"""Importing this module registers all of mmbanks with MMSegmentation."""

from mmengine import Registry

from mmbanks.core.imports import quiet_host

with quiet_host():
    import mmseg.datasets
    import mmseg.models  # noqa: F401
    from mmseg import registry

from mmbanks.datasets import loading, transforms
from mmbanks.datasets.folder import FolderDataset
from mmbanks.datasets.hypersim import HypersimDataset
from mmbanks.datasets.irs import IRSDataset
from mmbanks.datasets.kitti import KITTIDataset
from mmbanks.datasets.mixture import MixedDataset, MixtureSampler
from mmbanks.datasets.nyu import NYUv2Dataset
from mmbanks.datasets.pseudo_labels import PseudoLabelDataset
from mmbanks.engine.checkpoint_hook import SafeCheckpointHook
from mmbanks.engine.optim import CpuAmpOptimWrapper
from mmbanks.engine.output_hooks import PictureHook, SaveDepthHook
from mmbanks.engine.runner import BankRunner
from mmbanks.evaluation.depth_metric import StreamingDepthMetric
from mmbanks.models import backbones, estimators, losses
from mmbanks.models.bank_neck import BankNeck
from mmbanks.models.bank_refine_head import BankRefineHead
from mmbanks.models.guided_sampler import GuidedSampler

_CLASSES: dict[Registry, list[type]] = {
    registry.MODELS: [
        GuidedSampler,
        BankNeck,
        BankRefineHead,
        estimators.DepthDataPreProcessor,
        estimators.DepthEncoderDecoder,
        estimators.JointEncoderDecoder,
        losses.MaskedL1Loss,
        losses.MaskedSILogLoss,
        losses.ScaleShiftInvariantLoss,
        losses.GradientMatchingLoss,
    ],
    registry.DATASETS: [
        NYUv2Dataset,
        HypersimDataset,
        IRSDataset,
        KITTIDataset,
        FolderDataset,
        PseudoLabelDataset,
        MixedDataset,
    ],
    registry.TRANSFORMS: [
        loading.LoadPhoto,
        loading.LoadDepth,
        loading.LoadClasses,
        loading.ToRelativeInverseDepth,
        loading.PackInputs,
        transforms.ResizeForNetwork,
        transforms.RandomView,
        transforms.RandomLighting,
    ],
    registry.DATA_SAMPLERS: [MixtureSampler],
    registry.METRICS: [StreamingDepthMetric],
    registry.HOOKS: [SafeCheckpointHook, PictureHook, SaveDepthHook],
    registry.OPTIM_WRAPPERS: [CpuAmpOptimWrapper],
    # The host looks a runner up before it knows the scope, so this one goes to the root.
    registry.RUNNERS.root: [BankRunner],
}
for _registry, _classes in _CLASSES.items():
    for _class in _classes:
        _registry.register_module(module=_class)
registry.MODELS.register_module('DINOv2', module=backbones.build_dinov2)
registry.MODELS.register_module('RepViT', module=backbones.build_repvit)
