"""Coloured point clouds from depth in metres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmbanks.errors import InputError

_VERTEX = np.dtype([('xyz', '<f4', 3), ('rgb', 'u1', 3)])


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics (fx, fy, cx, cy) in the photo's pixels, or a horizontal field of view."""

    intrinsics: Sequence[float] | None = None
    fov: float | None = None  # degrees

    def __post_init__(self) -> None:
        if self.intrinsics is not None:
            values = np.asarray(self.intrinsics, float)
            if not (values.shape == (4,) and values[:2].min() > 0 and np.isfinite(values).all()):
                raise InputError('--intrinsics takes FX FY CX CY, with positive focal lengths.')
        elif self.fov is None or not 0 < self.fov < 180:
            raise InputError(
                'A point cloud needs --intrinsics, or --fov between 0 and 180 degrees '
                '(in Python, intrinsics= or fov=).'
            )

    def for_shape(self, height: int, width: int) -> Sequence[float]:
        if self.intrinsics is not None:
            return self.intrinsics
        assert self.fov is not None
        focal = width / 2 / math.tan(math.radians(self.fov) / 2)
        return focal, focal, (width - 1) / 2, (height - 1) / 2

    def unproject(self, depth: np.ndarray) -> np.ndarray:
        """(H, W) metres to (H, W, 3) float32: x right, y down, z forward."""
        height, width = depth.shape
        fx, fy, cx, cy = self.for_shape(height, width)
        across = ((np.arange(width) - cx) / fx).astype(np.float32)
        down = ((np.arange(height) - cy) / fy).astype(np.float32)[:, None]
        with np.errstate(invalid='ignore'):  # infinite depth on the axis
            return np.dstack([depth * across, depth * down, depth])


def point_cloud(points: np.ndarray, photo: np.ndarray, comment: str) -> bytes:
    """A binary PLY file of the finite ones among (H, W, 3) points, in the photo's colours."""
    vertices = np.empty(points.shape[:2], _VERTEX)
    vertices['xyz'], vertices['rgb'] = points, photo
    if not (finite := np.isfinite(points[..., 2])).all():
        vertices = vertices[finite]
    header = [
        'ply',
        'format binary_little_endian 1.0',
        'comment metres; x right, y down, z forward',
        f'comment {comment}',
        f'element vertex {vertices.size}',
        *(f'property float {axis}' for axis in 'xyz'),
        *(f'property uchar {colour}' for colour in ('red', 'green', 'blue')),
        'end_header\n',
    ]
    return '\n'.join(header).encode() + vertices.data
