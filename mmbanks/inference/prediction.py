"""What a model says about one photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prediction:
    """Arrays have the size of the upright photo.

    Attributes:
        kind: What `depth` means: 'metres' or 'relative_inverse_depth'. 'classes' if there is none.
        depth: (H, W) float32.
        labels: (H, W) integers that index `classes` and `palette`.
    """

    kind: str
    depth: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: Sequence[str] = ()
    palette: Sequence[Sequence[int]] = ()
