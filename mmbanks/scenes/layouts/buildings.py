"""The outsides of buildings."""

import numpy as np

from mmbanks.scenes import textures
from mmbanks.scenes.layouts import props
from mmbanks.scenes.materials import Material, Palette, hsv
from mmbanks.scenes.meshes import Mesh, box, copies, flat, moved, panel

_STOREY, _BAY = 3.1, 2.8  # metres


def building(palette: Palette, bays: int, storeys: int) -> tuple[list[Mesh], float]:
    """The meshes and their width. The front lies in z = 0, centred on x = 0, and faces +z."""
    rng, wall, trim = palette.rng, palette.masonry(), Material(palette.pale(), stains=0.06)
    width, height, depth = bays * _BAY, storeys * _STOREY, _BAY * rng.integers(3, 6)
    glass = hsv(rng.uniform(0.5, 0.65), rng.uniform(0, 0.4), rng.uniform(0.15, 0.55))
    assert wall.texture is not None
    masonry = textures.square(np.tile(wall.texture, (2, 2, 1)))
    front = Material(texture=textures.facade(rng, masonry, glass, trim.colour), stains=0.06)
    meshes = [box((0, -3, -depth / 2), (width - 0.02, height + 3, depth - 0.02), wall)]
    for corner, across in (
        ((-width / 2, 0, 0), (width, 0, 0)),
        ((-width / 2, 0, -depth), (width, 0, 0)),
        ((-width / 2, 0, 0), (0, 0, -depth)),
        ((width / 2, 0, 0), (0, 0, -depth)),
    ):
        repeats = float(np.linalg.norm(across)) / _BAY / 2, storeys / 2
        meshes.append(panel(corner, across, (0, height, 0), front, repeats))
    meshes += _roof(palette, width, height, depth, pitched=rng.random() < 1.6 / storeys)

    floors = np.outer(np.arange(1, storeys), (0, _STOREY, 0))
    middles = np.outer(np.arange(bays) - (bays - 1) / 2, (_BAY, 0, 0))
    if rng.random() < 0.5:
        meshes.append(copies(box(0, (width + 0.2, 0.2, 0.4), trim), floors))
    if rng.random() < 0.3:
        meshes.append(copies(box((-_BAY / 2, 0, 0), (0.4, height, 0.5), trim), middles))
    if rng.random() < 0.4 and storeys < 8:
        balcony = [box((0, 0, 0.5), (2.2, 0.15, 1), trim)]
        balcony += moved(props.fence(palette, 2.2), (0, 0.3, 1), scale=0.8)
        spots = floors[:, None] + middles[:: rng.integers(1, 3)]
        meshes += [copies(mesh, spots) for mesh in balcony]
    if rng.random() < 0.55:
        meshes += _shop(palette, width * rng.uniform(0.4, 0.9))
    if rng.random() < 0.3 and storeys > 1:
        side = rng.uniform(2, min(width, height - _STOREY, 7))
        meshes += moved(props.poster(palette, side, side).meshes, (0, _STOREY, 0.03))
    return meshes, width


def _roof(palette: Palette, width: float, height: float, depth: float, pitched: bool) -> list[Mesh]:
    rng, cover = palette.rng, palette.bricks()
    rise = rng.uniform(0.2, 0.45) * depth if pitched else 0.0
    x, size = rng.uniform(-0.3, 0.3) * width, rng.uniform(0.5, 1.2)
    meshes = [
        box((0, height, -depth / 2), (width + 0.6, 0.25, depth + 0.6), Material(palette.pale())),
        box((x, height, -depth / 3), (size, rise + 1.2, size), cover),
    ]
    if pitched:
        eaves, ridge = width / 2 + 0.3, width / 2 * rng.uniform(0.5, 1)
        gable = (eaves, height + 0.25, 0.3), (ridge, height + rise, -depth / 2)
        end = np.array([*gable, (eaves, height + 0.25, -depth - 0.3)])
        faces = (0, 1, 2), (3, 4, 5), (0, 1, 4), (0, 4, 3), (1, 2, 5), (1, 5, 4)
        meshes.append(flat([end, end * (-1, 1, 1)], faces, cover))
    return meshes


def _shop(palette: Palette, width: float) -> list[Mesh]:
    left, across = -width / 2, (width, 0, 0)
    window = Material(palette.grey(0.1, 0.3), mirror=0.12)
    display = window if palette.rng.random() < 0.5 else palette.picture()
    meshes = [
        panel((left, 0.4, 0.02), across, (0, 2.1, 0), display),
        panel((left, 2.6, 0.27), across, (0, 0.7, 0), palette.picture(), (width // 2, 1)),
    ]
    if palette.rng.random() < 0.5:
        meshes.append(panel((left, 2.2, 1.5), across, (0, 0.5, -1.5), palette.pattern()))
    return meshes
