"""Coloured point clouds from depth in metres."""

import math
from dataclasses import dataclass

import numpy as np

from mmbanks.errors import InputError

_VERTEX = np.dtype([('xyz', '<f4', 3), ('rgb', 'u1', 3)])


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics (fx, fy, cx, cy) in the photo's pixels, or a horizontal field of view."""

    intrinsics: tuple[float, ...] | None = None
    fov: float | None = None  # degrees

    def __post_init__(self) -> None:
        if self.intrinsics:
            if not (min(self.intrinsics[:2]) > 0 and np.isfinite(self.intrinsics).all()):
                raise InputError('--intrinsics takes FX FY CX CY, with positive focal lengths.')
        elif self.fov is None or not 0 < self.fov < 180:
            raise InputError(
                'A point cloud needs --intrinsics, or --fov between 0 and 180 degrees.'
            )

    def for_shape(self, height: int, width: int) -> tuple[float, ...]:
        if self.intrinsics:
            return self.intrinsics
        assert self.fov is not None
        focal = width / 2 / math.tan(math.radians(self.fov) / 2)
        return focal, focal, (width - 1) / 2, (height - 1) / 2


def point_cloud(depth: np.ndarray, photo: np.ndarray, camera: Camera) -> bytes:
    """A binary PLY file with a point per pixel: x right, y down, z forward, in metres."""
    height, width = depth.shape
    fx, fy, cx, cy = camera.for_shape(height, width)
    points = np.empty(depth.shape, _VERTEX)
    points['xyz'][..., 0] = depth * ((np.arange(width, dtype=np.float32) - cx) / fx)
    points['xyz'][..., 1] = depth * ((np.arange(height, dtype=np.float32)[:, None] - cy) / fy)
    points['xyz'][..., 2] = depth
    points['rgb'] = photo
    header = [
        'ply',
        'format binary_little_endian 1.0',
        'comment metres; x right, y down, z forward',
        f'element vertex {depth.size}',
        *(f'property float {axis}' for axis in 'xyz'),
        *(f'property uchar {colour}' for colour in ('red', 'green', 'blue')),
        'end_header\n',
    ]
    return '\n'.join(header).encode() + points.data
