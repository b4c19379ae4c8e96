"""What each trained variant costs: its parameters, and the time from a photo to its result."""

import statistics
import time
from pathlib import Path

import mmbanks
from mmbanks.core.allocator import keep_freed_memory
from mmbanks.core.kinds import CLASSES
from mmbanks.datasets.scenes import render_scene
from mmbanks.inference.predictor import Predictor

ROUNDS = 21


def costs(checkpoints: dict[str, Path]) -> dict[tuple[str, int], dict[str, float]]:
    """By (variant, sharpened). Variants take turns on one 480x640 photo, so drift hits all."""
    keep_freed_memory()
    photo = render_scene(0, 480, 640)[0]
    predictors = {}
    for name, checkpoint in checkpoints.items():
        predictors[name, 0] = plain = mmbanks.load(checkpoint)
        if plain.kind != CLASSES:
            predictors[name, 1] = Predictor(plain.runtime, sharpen=True)
    times: dict[tuple[str, int], list[float]] = {key: [] for key in predictors}
    for _ in range(ROUNDS):
        for key, predictor in predictors.items():
            predictor(photo)  # brings its weights back into the cache
            start = time.perf_counter()
            predictor(photo)
            times[key].append(1e3 * (time.perf_counter() - start))
    return {
        key: dict(
            parameters=sum(p.numel() for p in predictor.runtime.network.parameters()),
            ms=round(statistics.median(times[key]), 1),
        )
        for key, predictor in predictors.items()
    }
