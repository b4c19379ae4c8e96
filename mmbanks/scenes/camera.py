"""A pinhole camera."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    eye: np.ndarray  # (3,) metres
    target: np.ndarray  # (3,) a point on the axis, not straight above or below the eye
    fov: float  # degrees across the image's width
    roll: float = 0.0  # radians

    def focal_length(self, width: int) -> float:
        """In pixels."""
        return float(width / 2 / np.tan(np.radians(self.fov / 2)))

    def rays(self, rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
        """(3, N) rays through (N,) pixel positions, where whole numbers are pixel centres.

        Each advances 1 along the camera's axis, so that the steps to a surface are planar depth.
        """
        forward = (self.target - self.eye) / np.linalg.norm(self.target - self.eye)
        level = np.cross(forward, (0, 1, 0))
        level /= np.linalg.norm(level)
        right = level * np.cos(self.roll) + np.cross(level, forward) * np.sin(self.roll)
        axes = np.stack([right, np.cross(right, forward), forward], 1)
        focal = self.focal_length(width)
        x, y = (columns + 0.5 - width / 2) / focal, (height / 2 - rows - 0.5) / focal
        return (axes @ np.stack([x, y, np.ones_like(x)])).astype(np.float32)

    def pixel_rays(self, height: int, width: int) -> np.ndarray:
        """(3, H * W) rays through every pixel's centre."""
        rows, columns = np.indices((height, width)).reshape(2, -1)
        return self.rays(rows, columns, height, width)
