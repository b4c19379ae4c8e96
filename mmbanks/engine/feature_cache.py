"""Keeps on disk what the frozen part of an encoder computes. Set `feature_cache` in a config."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from mmengine.dist import barrier, is_main_process
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from mmbanks.errors import InputError
from mmbanks.io.files import atomic_path

KEPT_FREE = 5 * 2**30  # bytes of the disk that are left for checkpoints

Encode = Callable[[Tensor], Sequence[Tensor]]


def _digest(tensors: Iterable[Tensor], settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for tensor in tensors:
        digest.update(tensor.detach().float().cpu().contiguous().numpy())
    return digest.hexdigest()[:32]


class FeatureCache:
    """One float16 file for each image.

    A file is named by the image's pixels, in a folder named by the frozen weights and settings,
    so an entry can be missing but never stale.
    """

    def __init__(self, folder: Path, encoder: nn.Module) -> None:
        frozen = (weight for weight in encoder.parameters() if not weight.requires_grad)
        self.folder = folder / _digest(frozen, encoder.frozen_settings())
        self.folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, encode: Encode, images: Tensor) -> list[Tensor]:
        """What `encode` gives for (N, 3, H, W) images, rounded to float16 whether stored or not."""
        entries = [self._entry(encode, image[None]) for image in images]
        parts = zip(*entries, strict=True)
        return [torch.cat([x.to(images.device).float() for x in part]) for part in parts]

    def _entry(self, encode: Encode, image: Tensor) -> list[Tensor]:
        # A product has the type that any autocast around it sets.
        arithmetic = image.device.type, (image.new_ones(1, 1) @ image.new_ones(1, 1)).dtype
        path = self.folder / f'{_digest([image], (image.shape, arithmetic))}.safetensors'
        if path.is_file():
            stored = load_file(path)
            return [stored[str(index)] for index in range(len(stored))]
        parts = [part.half().cpu().contiguous() for part in encode(image)]
        if shutil.disk_usage(self.folder).free > KEPT_FREE:
            with atomic_path(path) as partial:
                save_file({str(index): part for index, part in enumerate(parts)}, partial)
        return parts


class FeatureCacheHook(Hook):
    """Gives the encoder its cache for the time of a training run."""

    priority = 'HIGH'  # before a resumed run validates

    def __init__(self, folder: str | None) -> None:
        self.folder = folder

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        self.encoder = model.backbone
        if not hasattr(self.encoder, 'cache') or self.encoder.frozen_stages < 1:
            raise InputError(
                'feature_cache needs a DINOv2 backbone with frozen_stages of 1 or more. Freeze '
                'some blocks, or set feature_cache=None.'
            )
        self.path = Path(self.folder or Path(runner.work_dir, 'feature_cache'))
        self.encoder.cache = FeatureCache(self.path, self.encoder)

    def after_train(self, runner: Runner) -> None:
        self.encoder.cache = None
        barrier()
        if self.folder is None and is_main_process():
            shutil.rmtree(self.path)


def use_feature_cache(
    loader: dict, views: int = 4, folder: str | None = None
) -> tuple[dict, FeatureCacheHook]:
    """The training loader's config with `views` fixed views of each image, and the hook.

    Without a `folder`, the cache lies in the work folder until the run has finished.
    """

    def fixed(dataset: dict) -> dict:
        if dataset['type'] == 'MixedDataset':  # its sampler has to see the parts
            return {**dataset, 'datasets': [fixed(part) for part in dataset['datasets']]}
        is_fixed = dataset['type'] == 'FixedViews'
        return dataset if is_fixed else dict(type='FixedViews', dataset=dataset, views=views)

    return {**loader, 'dataset': fixed(loader['dataset'])}, FeatureCacheHook(folder)
