"""Remembers which photos a model has trained on, by their content and never by their names."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import all_gather_object
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmbanks.io.photos import PHOTO_SUFFIXES

_KEY = 'trained_frames'


def fingerprint(sample: Any) -> int | None:
    """64 bits for the photo of a data sample, or of its dict."""
    if not sample.get('img_path'):
        return None
    path = Path(sample.get('img_path'))
    if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file():
        content = path.read_bytes()
    else:  # one frame of an archive, or a file in remote storage
        where = (path.name, path.stat().st_size) if path.is_file() else str(path)
        content = ascii((where, sample.get('sample_name'))).encode()
    return int.from_bytes(hashlib.sha256(content).digest()[:8], 'little', signed=True)


class TrainedFramesHook(Hook):
    """Carries the fingerprints from checkpoint to checkpoint, through fine-tuning too.

    They take 8 bytes a frame, and lie outside the description, so no export holds them.
    """

    def __init__(self) -> None:
        self.frames: set[int] = set()
        self._read: set[int] = set()  # so that a photo is hashed once

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        new = set()
        for sample in data_batch.get('data_samples') or ():
            if (key := hash((sample.get('img_path'), sample.get('sample_name')))) not in self._read:
                self._read.add(key)
                new.add(fingerprint(sample))
        self.frames.update(*all_gather_object(new - {None}))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint[_KEY] = torch.tensor(list(self.frames), dtype=torch.int64)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if torch.is_tensor(checkpoint.get(_KEY)):
            self.frames = set(checkpoint[_KEY].tolist())
