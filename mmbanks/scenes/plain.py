"""Plain rooms of simple shapes with exact depth and classes. They need no furniture library."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from mmbanks.scenes import textures
from mmbanks.scenes.camera import Camera
from mmbanks.scenes.film import Film
from mmbanks.scenes.lighting import lamplight
from mmbanks.scenes.materials import Material
from mmbanks.scenes.meshes import Mesh, ball, box
from mmbanks.scenes.shading import render
from mmbanks.scenes.textures import Rng
from mmbanks.scenes.tracing import World

CLASSES = ('wall', 'floor', 'ceiling', 'table', 'cabinet', 'ball', 'picture')
FOV = 63.0  # horizontal, in degrees

# Textures of a fixed size are a cue to distance.
_WHITE = np.full(3, 0.9)
_PLANKS = textures.courses(np.random.default_rng(0), _WHITE, 12, 2, 0.37).swapaxes(0, 1).copy()
_DRAWERS = textures.courses(np.random.default_rng(0), _WHITE, 4, 1, 0)
_CANVAS = textures.printed(np.random.default_rng(0), _WHITE, 0.6 * _WHITE)
_TEXTURES = {'floor': (_PLANKS, 2.2), 'cabinet': (_DRAWERS, 1.4), 'picture': (_CANVAS, 1.0)}


def _furnish(rng: Rng, width: float, length: float) -> Iterator[Mesh]:
    def material(label: str, colour: np.ndarray | None = None) -> Material:
        colour = rng.uniform(0.15, 0.9, 3) if colour is None else colour
        texture, repeat = _TEXTURES.get(label, (None, 0))
        return Material(colour, texture, repeat, label=CLASSES.index(label))

    def spot() -> tuple[float, float]:
        return rng.uniform(-0.35, 0.35) * width, rng.uniform(2.2, length - 0.7)

    paint = material('wall', rng.uniform(0.7, 0.92, 3))
    wood = rng.uniform(0.6, 1.1) * np.array([0.75, 0.55, 0.36])
    yield box((0, -1, 0), (30, 1, 30), material('floor', wood))
    yield box((0, 2.6, 0), (30, 1, 30), material('ceiling', np.full(3, 0.95)))
    for side in (-1, 1):
        yield box((0, -0.1, side * (length + 0.5)), (30, 3, 1), paint)
        yield box((side * (width + 1) / 2, -0.1, 0), (1, 3, 30), paint)
        x = side * rng.uniform(0.1, 0.35) * width
        thickness = 0.06 + side * 0.002  # unequal, because the two pictures may overlap
        picture = material('picture')
        yield box((x, rng.uniform(1.3, 1.6), length), (0.7, 0.55, thickness), picture)
        size = 0.5, rng.uniform(0.7, 1.9), rng.uniform(0.7, 1.3)
        cabinet = material('cabinet')
        yield box((side * (width - 0.5) / 2, 0, spot()[1]), size, cabinet)
        (x, z), radius = spot(), rng.uniform(0.35, 0.65) / 2
        yield ball((x, radius, z), radius, material('ball'))
    (x, z), finish = spot(), material('table')
    yield box((x, 0.7, z), (1.2, 0.06, 0.8), finish)
    for dx, dz in ((-0.52, -0.32), (-0.52, 0.32), (0.52, -0.32), (0.52, 0.32)):
        yield box((x + dx, 0, z + dz), (0.08, 0.7, 0.08), finish)


def render_scene(seed: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An (H, W, 3) uint8 RGB photo, its (H, W) float32 depth and its (H, W) uint8 classes."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(3.5, 7)
    world = World(list(_furnish(rng, rng.uniform(3, 5), length)))
    eye = np.array([rng.uniform(-0.5, 0.5), rng.uniform(1.2, 1.6), 0])
    pitch, yaw = rng.uniform(0.08, 0.25), rng.uniform(-0.3, 0.3)
    camera = Camera(eye, eye + np.array([np.sin(yaw), -np.tan(pitch), np.cos(yaw)]), FOV)
    lamp = lamplight(rng, np.array([rng.uniform(-1, 1), 2.2, rng.uniform(0.2, 0.5) * length]))
    lamp = replace(lamp, colour=np.ones(3), ambient=np.full(3, 0.6), radius=0.1, shelter=0.5)
    frame = render(world, camera, lamp, height, width)
    return Film().develop(frame, rng), frame.depth, frame.labels


def write_scenes(folder: Path, seeds: range, height: int, width: int) -> None:
    """Write images/, depths/ (millimetres) and masks/, as `FolderDataset` reads them."""
    for seed in seeds:
        photo, depth, classes = render_scene(seed, height, width)
        millimetres = np.rint(depth * 1000).astype(np.uint16)
        for part, values in dict(images=photo, depths=millimetres, masks=classes).items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(folder / part / f'room_{seed:04}.png')
