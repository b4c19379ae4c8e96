"""Generates furnished rooms with exact depth and classes, by ray casting. Lengths are metres."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = ('wall', 'floor', 'ceiling', 'table', 'cabinet', 'ball', 'picture')
FOV = 63.0  # horizontal, in degrees

Rng = np.random.Generator


@dataclass
class Solid:
    """An axis-aligned box, or the ball inside a cubic one. x is right, y up and z forward."""

    low: np.ndarray
    high: np.ndarray
    label: str
    colour: np.ndarray

    def hit(self, origins: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """(K,) steps along (3, K) rays to the surface; infinite for a miss."""
        if self.label == 'ball':
            offset = origins - ((self.low + self.high) / 2)[:, None]
            radius = (self.high - self.low)[0] / 2
            a, b = (rays**2).sum(0), (offset * rays).sum(0)
            root = b**2 - a * ((offset**2).sum(0) - radius**2)
            near, met = (-b - np.sqrt(root.clip(0))) / a, root > 0
        else:
            first, second = ((side[:, None] - origins) / rays for side in (self.low, self.high))
            near = np.minimum(first, second).max(0)
            met = near <= np.maximum(first, second).min(0)
        return np.where(met & (near > 0), near, np.inf)

    def normals(self, points: np.ndarray) -> np.ndarray:
        offset = points - ((self.low + self.high) / 2)[:, None]
        offset /= ((self.high - self.low) / 2)[:, None]
        if self.label == 'ball':
            return offset
        return np.sign(offset) * (np.arange(3)[:, None] == np.abs(offset).argmax(0))


def _solid(label: str, colour: np.ndarray, foot: tuple, size: tuple) -> Solid:
    """`foot` is the centre of the bottom face."""
    low = np.array(foot) - np.array(size) * (0.5, 0, 0.5)
    return Solid(low, low + size, label, colour)


def _furnish(rng: Rng, width: float, length: float) -> Iterator[Solid]:
    def colour() -> np.ndarray:
        return rng.uniform(0.15, 0.9, 3)

    def spot() -> tuple[float, float]:
        return rng.uniform(-0.35, 0.35) * width, rng.uniform(2.2, length - 0.7)

    paint, wood = rng.uniform(0.7, 0.92, 3), rng.uniform(0.6, 1.1) * np.array([0.7, 0.48, 0.28])
    yield _solid('floor', wood, (0, -1, 0), (30, 1, 30))
    yield _solid('ceiling', np.full(3, 0.95), (0, 2.6, 0), (30, 1, 30))
    yield _solid('wall', paint, (0, 0, length + 0.5), (30, 3, 1))
    for side in (-1, 1):
        yield _solid('wall', paint, (side * (width + 1) / 2, 0, 0), (1, 3, 30))
        x = side * rng.uniform(0.1, 0.35) * width
        yield _solid('picture', colour(), (x, rng.uniform(1.3, 1.6), length), (0.7, 0.55, 0.06))
        size = 0.5, rng.uniform(0.7, 1.9), rng.uniform(0.7, 1.3)
        yield _solid('cabinet', colour(), (side * (width - 0.5) / 2, 0, spot()[1]), size)
        (x, z), diameter = spot(), rng.uniform(0.35, 0.65)
        yield _solid('ball', colour(), (x, 0, z), (diameter,) * 3)
    (x, z), finish = spot(), colour()
    yield _solid('table', finish, (x, 0.7, z), (1.2, 0.06, 0.8))
    for dx, dz in ((-0.52, -0.32), (-0.52, 0.32), (0.52, -0.32), (0.52, 0.32)):
        yield _solid('table', finish, (x + dx, 0, z + dz), (0.08, 0.7, 0.08))


def _camera_rays(rng: Rng, height: int, width: int) -> np.ndarray:
    """(3, H * W) rays that advance 1 along the camera's axis, so that a step is planar depth."""
    focal = width / 2 / np.tan(np.radians(FOV / 2))
    rows, columns = np.indices((height, width)).reshape(2, -1) + 0.5
    x, y = (columns - width / 2) / focal, (height / 2 - rows) / focal
    pitch, yaw = rng.uniform(0.08, 0.25), rng.uniform(-0.3, 0.3)
    y, z = y * np.cos(pitch) - np.sin(pitch), y * np.sin(pitch) + np.cos(pitch)
    return np.stack([x * np.cos(yaw) + z * np.sin(yaw), y, z * np.cos(yaw) - x * np.sin(yaw)])


def _pattern(label: str, points: np.ndarray) -> np.ndarray:
    """(K,) brightness of a surface's texture. Its fixed size is a cue to distance."""
    x, y, z = points
    if label == 'floor':
        plank = np.floor(x / 0.18)
        return 0.9 + 0.1 * np.sin(37 * plank + 11 * np.floor(z / 1.1 + plank * 0.37))
    if label == 'cabinet':
        return np.where(y % 0.35 < 0.02, 0.5, 1.0)
    if label == 'picture':
        return 0.75 + 0.25 * np.sin(9 * x + 3 * np.sin(14 * y))
    return np.ones_like(x)


def render_scene(seed: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An (H, W, 3) uint8 RGB photo, its (H, W) float32 depth and its (H, W) uint8 classes."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(3.5, 7)
    solids = list(_furnish(rng, rng.uniform(3, 5), length))
    eye = np.array([[rng.uniform(-0.5, 0.5)], [rng.uniform(1.2, 1.6)], [0]])
    rays = _camera_rays(rng, height, width)
    steps = np.stack([solid.hit(eye, rays) for solid in solids])
    depth, nearest = steps.min(0), steps.argmin(0)
    points = eye + rays * depth
    normals, albedo = np.zeros((2, *points.shape))
    for index, solid in enumerate(solids):
        seen = nearest == index
        normals[:, seen] = solid.normals(points[:, seen])
        albedo[:, seen] = solid.colour[:, None] * _pattern(solid.label, points[:, seen])
    to_lamp = np.array([[rng.uniform(-1, 1)], [2.2], [rng.uniform(0.2, 0.5) * length]]) - points
    lit = np.min([solid.hit(points + 1e-3 * normals, to_lamp) for solid in solids], axis=0) > 1
    distance = np.linalg.norm(to_lamp, axis=0)
    direct = lit * (normals * to_lamp).sum(0).clip(0) / distance / (1 + 0.06 * distance**2)
    photo = albedo * (0.45 + 0.07 * normals[1] + 0.75 * direct) + rng.normal(0, 0.01, albedo.shape)
    classes = np.array([CLASSES.index(solid.label) for solid in solids], np.uint8)[nearest]
    return (
        (255 * photo.clip(0, 1) ** 0.8).T.reshape(height, width, 3).astype(np.uint8, order='C'),
        depth.reshape(height, width).astype(np.float32),
        classes.reshape(height, width),
    )


def write_scenes(folder: Path, seeds: range, height: int, width: int) -> None:
    """Write images/, depths/ (millimetres) and masks/, as `FolderDataset` reads them."""
    for seed in seeds:
        photo, depth, classes = render_scene(seed, height, width)
        millimetres = np.rint(depth * 1000).astype(np.uint16)
        for part, values in dict(images=photo, depths=millimetres, masks=classes).items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(folder / part / f'room_{seed:04}.png')
