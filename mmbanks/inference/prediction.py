"""What a model says about one photo."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mmbanks.drawing.pictures import class_picture, depth_picture
from mmbanks.errors import InputError
from mmbanks.inference import writers
from mmbanks.inference.calibration import KnownDepth, fit_metres
from mmbanks.inference.point_cloud import Camera
from mmbanks.io.files import StrPath
from mmbanks.kinds import METRES
from mmbanks.weights import zoo

_NOTEBOOK_SIZE = 1600, 800


@dataclass(frozen=True)
class Prediction:
    """Arrays have the size of the upright photo.

    Attributes:
        kind: What `depth` means: 'metres' or 'relative_inverse_depth'. 'classes' if there is none.
        depth: (H, W) float32.
        labels: (H, W) integers that index `classes` and `palette`.
        photo: (H, W, 3) uint8 RGB.
        made_by: The `model`, its `model_sha256` and the `size` that it ran at.
    """

    kind: str
    depth: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: Sequence[str] = ()
    palette: Sequence[Sequence[int]] = field(default=(), repr=False)
    photo: np.ndarray | None = field(default=None, repr=False)
    made_by: Mapping[str, Any] = field(default_factory=dict)

    def picture(self, name: str, span: tuple[float, float] | None = None) -> np.ndarray:
        """(H, W, 3) RGB: 'color' is depth, with `span` as its colours' range; 'overlay' classes."""
        if name == 'color':
            assert self.depth is not None
            return depth_picture(self.depth, self.kind, span)
        assert self.photo is not None and self.labels is not None
        return class_picture(self.photo, self.labels, self.classes, self.palette)

    def plot(self) -> Image.Image:
        """Depth with its scale, classes over the photo with a legend, or both side by side."""
        maps = dict(color=self.depth, overlay=self.labels)
        return Image.fromarray(np.hstack([self.picture(n) for n in maps if maps[n] is not None]))

    def _repr_png_(self) -> bytes:
        picture, file = self.plot(), io.BytesIO()
        picture.thumbnail(_NOTEBOOK_SIZE)
        picture.save(file, 'PNG')
        return file.getvalue()

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        fov: float | None = None,
        intrinsics: Sequence[float] | None = None,
    ) -> Path:
        """Write one file, and return its path.

        Args:
            path: Its suffix chooses the format. `.jpg` is a picture; `.npy` is depth; `.png` is
                millimetres, relative depth in 16 bits, or class numbers; `.ply` is a point cloud.
            format: A name of `mmbanks predict --save`, to choose otherwise.
            fov, intrinsics: As for `points`.
        """
        name = writers.choose_format(Path(path), format, self)
        camera = Camera(intrinsics, fov) if name == 'ply' else None
        writers.write_format(Path(path), name, self, writers.record_of(self), camera)
        return Path(path)

    def points(
        self, *, fov: float | None = None, intrinsics: Sequence[float] | None = None
    ) -> np.ndarray:
        """(H, W, 3) float32 metres: x right, y down, z forward.

        Args:
            fov: The horizontal field of view in degrees.
            intrinsics: In its place, (fx, fy, cx, cy) in the photo's pixels.
        """
        if self.depth is None or self.kind != METRES:
            raise InputError(
                f'Points need metres, not {self.kind}. For depth, use to_metres or, indoors, '
                f'mmbanks.load({zoo.METRIC!r}).'
            )
        return Camera(intrinsics, fov).unproject(self.depth)

    def to_metres(self, known: KnownDepth) -> Prediction:
        """The same prediction in metres, fitted to depths that were measured along the view axis.

        Relative depth needs two at least. Depth in metres needs one, which corrects its scale.
        What the fit puts beyond the horizon, such as the sky, becomes infinite.

        Args:
            known: {(x, y): metres} in the photo's pixels, rows of (x, y, metres), or an (H, W) map
                in metres that holds 0 or NaN where nothing was measured.
        """
        if self.depth is None:
            raise InputError('This model predicts classes, which cannot be turned into metres.')
        depth = fit_metres(self.depth, self.kind, known)
        return replace(self, kind=METRES, depth=depth, made_by={**self.made_by, 'fitted': True})
