"""Things made from simple shapes. Each stands on the origin, and what is long runs along x."""

from dataclasses import replace

import numpy as np

from mmbanks.scenes.materials import Material, Palette
from mmbanks.scenes.meshes import Mesh, Model, ball, box, copies, panel, sheet, smoothed, tube
from mmbanks.scenes.textures import Rng


def lump(rng: Rng, radii: np.ndarray, material: Material, detail: int = 3) -> Mesh:
    """An uneven ball about the origin: a rock, a cushion or a bush."""
    mesh = ball(0, 1, material, detail)
    waves = np.sin(mesh.vertices @ rng.normal(0, 2.5, (3, 8)) + rng.uniform(0, 7, 8)).sum(1)
    vertices = mesh.vertices * (1 + rng.uniform(0.03, 0.1) * waves[:, None]) * radii
    return smoothed(replace(mesh, vertices=vertices.astype(np.float32)))


def oddment(palette: Palette, size: float) -> Model:
    """A lump, a vessel, a coil or a pile of books or boxes, about `size` metres across."""
    rng, sort = palette.rng, palette.rng.integers(4)
    material = palette.anything()
    material = replace(material, repeat=material.repeat * size)
    if sort == 0:
        meshes = [lump(rng, size * rng.uniform(0.25, 0.55, 3), material)]
    elif sort == 1:
        along = np.linspace(0, 1, 14)
        radii = rng.uniform(0.12, 0.3) * (
            1.3 + np.sin(rng.uniform(1, 7) * along + rng.uniform(0, 7)) / 2
        )
        path = np.outer(along, (0, size * rng.uniform(0.5, 1.4), 0))
        meshes = [
            tube(path, size * radii, palette.picture() if rng.random() < 0.4 else material, 20)
        ]
    elif sort == 2:
        angles = np.linspace(0, rng.uniform(3, 9), 40)[:, None] * rng.uniform(0.5, 1.5, 3)
        path = size / 2 * np.sin(angles + rng.uniform(0, 7, 3))
        meshes = [tube(path, size * rng.uniform(0.015, 0.09), material)]
    else:
        meshes, top = [], 0.0
        for _ in range(layers := rng.integers(1, 5)):
            width, height, depth = size * rng.uniform(0.5, 1, 3) / (1, layers + 0.5, 1)
            meshes.append(box((0, top, 0), (width, height, depth), palette.paint()))
            top += height
        cover = palette.picture()
        meshes.append(
            panel((-width / 2, top + 5e-4, depth / 2), (width, 0, 0), (0, 0, -depth), cover)
        )
    return Model.of(meshes)


def table(palette: Palette, width: float, height: float, depth: float) -> Model:
    top = palette.wood() if palette.rng.random() < 0.5 else palette.anything()
    if palette.rng.random() < 0.25:
        top = replace(top, mirror=palette.rng.uniform(0.02, 0.08))
    side = palette.rng.uniform(0.025, 0.08)
    corners = [
        (x * (width / 2 - 0.08), 0, z * (depth / 2 - 0.08)) for x in (-1, 1) for z in (-1, 1)
    ]
    legs = copies(box(0, (side, height - 0.04, side), palette.wood()), corners)
    return Model.of([box((0, height - 0.04, 0), (width, 0.04, depth), top), legs])


def bookcase(palette: Palette) -> Model:
    rng, wood = palette.rng, palette.wood()
    width, depth, pitch = rng.uniform((0.6, 0.25, 0.3), (1.8, 0.4, 0.45))
    levels = pitch * np.arange(rng.integers(3, 7))
    meshes = [
        copies(box(0, (width, 0.025, depth), wood), np.outer(levels, (0, 1, 0))),
        copies(box(0, (0.03, levels[-1], depth), wood), [(-width / 2, 0, 0), (width / 2, 0, 0)]),
    ]
    for _ in range(8):
        size = rng.uniform((0.02, 0.15, 0.14), (0.09, 0.27, 0.24))
        count = int(2.5 * width * len(levels) / 2)
        spots = rng.uniform((-0.45 * width, 0, -0.02), (0.45 * width, 0, 0.02), (count, 3))
        spots[:, 1] = rng.choice(levels[:-1], count) + 0.025
        meshes.append(copies(box(0, size, palette.paint()), spots))
    return Model.of(meshes)


def poster(palette: Palette, width: float, height: float) -> Model:
    """A picture that faces +z, either framed or as thin as paper."""
    border, thickness = (0.03, 0.03) if palette.rng.random() < 0.55 else (0.0, 0.002)
    frame = box(
        (0, -border, 0), (width + 2 * border, height + 2 * border, thickness), palette.paint()
    )
    corner = -width / 2, 0, thickness / 2 + 0.002
    return Model.of([frame, panel(corner, (width, 0, 0), (0, height, 0), palette.picture())])


def curtain(palette: Palette, width: float, height: float) -> Mesh:
    x, y = np.meshgrid(np.linspace(-width / 2, width / 2, 40), (0, height))
    folds = 0.035 * np.sin(x * palette.rng.uniform(25, 50))
    cloth = palette.pattern() if palette.rng.random() < 0.3 else Material(palette.colour())
    return sheet(np.stack([x, y, folds], -1), cloth)


def fence(palette: Palette, length: float) -> list[Mesh]:
    """Railings, pickets or a field's rails."""
    rng = palette.rng
    material = palette.wood() if rng.random() < 0.5 else palette.metal()
    sorts = (0.025, 0.14, 0.04), (0.09, 0.18, 0.05), (0.1, 1.8, 0.08)
    post, pitch, rail = np.array(sorts[rng.integers(3)]) * rng.uniform(0.8, 1.4)
    height = rng.uniform(0.8, 1.7)
    posts = np.outer(np.arange(-length / 2, length / 2, pitch), (1, 0, 0))
    rails = np.outer(np.linspace(0.25, 0.9, rng.integers(2, 5)), (0, height, 0))
    return [
        copies(box((0, -0.4, 0), (post, height + 0.4, min(post, 0.05)), material), posts),
        copies(box((0, 0, 0.02), (length, rail, 0.03), material), rails),
    ]


def pole(palette: Palette) -> list[Mesh]:
    """A street lamp that leans towards +z, or a signpost."""
    rng, metal = palette.rng, palette.metal()
    if rng.random() < 0.5:
        height, reach = rng.uniform(4, 8), rng.uniform(0.5, 2)
        path = [
            (0, -0.3, 0),
            (0, height - 0.8, 0),
            (0, height - 0.2, 0.3 * reach),
            (0, height, reach),
        ]
        lamp = ball((0, height, reach), (0.18, 0.1, 0.35), palette.metal(), 1)
        return [tube(path, (0.09, 0.06, 0.05, 0.04), metal), lamp]
    height = rng.uniform(2, 3.2)
    sign = poster(palette, *rng.uniform(0.4, 1, 2))
    boards = [mesh.transformed(np.eye(3), (0, height - 0.3, 0.06)) for mesh in sign.meshes]
    return [tube([(0, -0.3, 0), (0, height, 0)], 0.04, metal), *boards]


def wire(start: np.ndarray, end: np.ndarray, radius: float) -> Mesh:
    along = np.linspace(0, 1, 12)[:, None]
    sag = along * (1 - along) * np.array([0, 0.2 * np.linalg.norm(end - start), 0])
    return tube(start + along * (end - start) - sag, radius, Material(np.full(3, 0.12)), 4)
