"""Trees, bushes, grass and flowers of a few thousand faces at most. Each stands on the origin."""

import numpy as np

from mmbanks.scenes.layouts.props import lump
from mmbanks.scenes.materials import Material, Palette, hsv
from mmbanks.scenes.meshes import Mesh, ball, copies, flat, triangles, tube
from mmbanks.scenes.textures import Rng


def _leaves(rng: Rng, centres: np.ndarray, size: float, material: Material) -> Mesh:
    """A rhombus at each of the (K, 3) centres."""
    along, across = rng.uniform(-size, size, (2, len(centres), 3))
    across = 0.6 * np.cross(along, across) / np.linalg.norm(across, axis=1, keepdims=True)
    corners = centres[:, None] + np.stack([along, across, -along, -across], 1)
    faces = 4 * np.arange(len(centres))[:, None] + (0, 1, 2, 0, 2, 3)
    return flat(corners, faces.reshape(-1, 3), material)


def _crown(rng: Rng, centre: np.ndarray, radius: float, foliage: Material) -> list[Mesh]:
    """Leaves about a solid core, so that the outline is ragged but the inside is no sieve."""
    core = lump(rng, radius * np.array([0.85, 0.65, 0.85]), foliage, 2).transformed(
        np.eye(3), centre
    )
    spots = centre + (rng.choice(core.vertices, 450) - centre) * rng.uniform(0.98, 1.3, (450, 1))
    spots += rng.normal(0, 0.05 * radius, spots.shape)
    return [core, _leaves(rng, spots, 0.12 * radius, foliage)]


def tree(palette: Palette) -> list[Mesh]:
    """In leaf, bare or a conifer."""
    rng, bark = palette.rng, palette.rough(palette.brown() * 0.6, 0.2)
    height, sort, foliage = rng.uniform(4, 12), rng.random(), palette.foliage()
    girth = height * rng.uniform(0.012, 0.03)
    trunk = np.outer(np.linspace(-0.05, 0.8, 7), (0, height, 0))
    trunk[2:] += rng.normal(0, 0.012 * height, (5, 3))
    meshes = [tube(trunk, girth * np.linspace(1.2, 0.3, 7), bark)]
    if sort < 0.25:
        up, angle = rng.beta(1, 1.6, 3500), rng.uniform(0, 2 * np.pi, 3500)
        tiers = 1 - 0.5 * (up * rng.integers(6, 11) % 1)
        reach = rng.uniform(0.18, 0.3) * (1 - up) * tiers * np.sqrt(rng.random(3500))
        spots = np.stack([reach * np.cos(angle), 0.15 + 0.85 * up, reach * np.sin(angle)], 1)
        return [*meshes, _leaves(rng, height * spots, 0.028 * height, foliage)]
    for _ in range(rng.integers(5, 10)):
        start = trunk[rng.integers(3, 7)]
        end = start + height * rng.uniform((-0.27, 0, -0.27), (0.27, 0.25, 0.27))
        middle = (start + end) / 2 - (0, 0.03 * height, 0)
        meshes.append(tube([start, middle, end], girth * np.array([0.5, 0.35, 0.2]), bark, 5))
        if sort < 0.88:
            meshes += _crown(rng, end, height * rng.uniform(0.11, 0.19), foliage)
        else:
            for fork in (middle, middle, end, end, end):
                tip = fork + height * rng.uniform((-0.13, 0.03, -0.13), (0.13, 0.18, 0.13))
                meshes.append(tube([fork, tip], girth * np.array([0.2, 0.07]), bark, 4))
    return meshes


def bush(palette: Palette) -> list[Mesh]:
    rng, foliage = palette.rng, palette.foliage()
    radius = rng.uniform(0.3, 0.9)
    centres = radius * rng.uniform((-0.8, 0.3, -0.8), (0.8, 0.9, 0.8), (3, 3))
    return [mesh for centre in centres for mesh in _crown(rng, centre, radius, foliage)]


def grass(palette: Palette, roots: np.ndarray, height: float) -> Mesh:
    """A tuft of blades at each of the (K, 3) roots."""
    rng = palette.rng
    feet = roots.repeat(8, axis=0)
    feet += rng.normal(0, 0.15 * height, feet.shape) * (1, 0, 1)
    sideways = rng.normal(0, 0.035 * height, feet.shape) * (1, 0, 1)
    tips = feet + height * rng.uniform((-0.4, 0.4, -0.4), (0.4, 1, 0.4), feet.shape)
    return triangles(np.stack([feet - sideways, feet + sideways, tips], 1), palette.foliage())


def flowers(palette: Palette) -> list[Mesh]:
    """A clump of thin stems with broad leaves and blooms."""
    rng, green = palette.rng, Material(palette.green() * 1.2, gloss=0.2, stains=0.1)
    petal = Material(hsv(rng.uniform(-0.3, 0.17), rng.uniform(0.1, 0.9), 0.9))
    height, meshes = rng.uniform(0.25, 0.8), []
    for _ in range(rng.integers(3, 7)):
        tip = height * rng.uniform((-0.4, 0.6, -0.4), (0.4, 1, 0.4))
        meshes.append(tube([np.zeros(3), tip * (0.35, 0.55, 0.35), tip], 0.009 * height, green, 4))
        ring = np.exp(2j * np.pi * np.arange(6) / 6) * 0.06 * height
        petals = np.stack([ring.real, ring.real * rng.uniform(-0.7, 0.7), ring.imag], 1)
        meshes.append(copies(ball(tip, height * np.array([0.04, 0.02, 0.04]), petal, 1), petals))
        leaf = ball((0, 0, 0.17 * height), height * np.array([0.06, 0.006, 0.17]), green, 1)
        for share in rng.uniform(0.2, 0.55, 2):
            rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
            meshes.append(leaf.transformed(rotation, tip * share * (0.64, 1, 0.64)))
    return meshes
