"""Open land: rolling ground, far hills, plants, rocks, animals and sometimes water."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mmbanks.scenes.camera import Camera
from mmbanks.scenes.layouts import plants, props
from mmbanks.scenes.layouts.buildings import building
from mmbanks.scenes.layouts.stage import Scene, Stage, looking
from mmbanks.scenes.lighting import daylight
from mmbanks.scenes.materials import Material
from mmbanks.scenes.meshes import Mesh, copies, moved, sheet
from mmbanks.scenes.textures import Rng

_RADIUS = 3000.0


class Terrain:
    """A sum of waves. Each fades out towards the origin, so that hills stay in the distance."""

    def __init__(self, rng: Rng) -> None:
        self.lengths = np.geomspace(6, 2500, 30)
        angles, self.phases = rng.uniform(0, 2 * np.pi, (2, 30))
        self.waves = np.array([np.cos(angles), np.sin(angles)]) * 2 * np.pi / self.lengths
        near, far = rng.uniform(0.002, 0.014), rng.uniform(0.003, 0.045)
        self.heights = self.lengths * np.where(self.lengths < 120, near, far)

    def points(self, x: ArrayLike, z: ArrayLike) -> np.ndarray:
        """(..., 3) points on the ground."""
        plan = np.stack([x, z], -1)
        fade = np.tanh(np.linalg.norm(plan, axis=-1, keepdims=True) / (0.6 * self.lengths)) ** 2
        y = (self.heights * fade * np.sin(plan @ self.waves + self.phases)).sum(-1)
        return np.stack([plan[..., 0], y, plan[..., 1]], -1)

    def scatter(self, rng: Rng, count: int | np.integer, near: float, far: float) -> np.ndarray:
        """(count, 3) points between two distances from the origin, more of them near it."""
        radii = near * (far / near) ** rng.beta(1.3, 1, count)
        angles = rng.uniform(0, 2 * np.pi, count)
        return self.points(radii * np.cos(angles), radii * np.sin(angles))

    def mesh(self, material: Material) -> Mesh:
        radii = np.r_[0, np.geomspace(0.5, _RADIUS, 110)][:, None]
        angles = np.linspace(0, 2 * np.pi, 161)
        return sheet(self.points(radii * np.cos(angles), radii * np.sin(angles)), material)


def landscape(stage: Stage, terrain: Terrain) -> None:
    """Add the ground and all that grows on it, leaving a clearing about the origin."""
    rng, palette = stage.rng, stage.palette
    stage.add([terrain.mesh(palette.soil())])
    if stage.chance(0.3):
        stage.add([_water(stage)])
    if stage.chance(0.4):
        stage.place(stage.model('tree'), terrain.scatter(rng, 1, 7, 20)[0], stage.any_yaw())
    trees = [plants.tree(palette) for _ in range(3)]
    for foot in terrain.scatter(rng, rng.choice([2, 8, 20, 45]), 6, 90):
        stage.add(
            moved(trees[rng.integers(3)], 0, scale=rng.uniform(0.7, 1.3)), foot, stage.any_yaw()
        )
    if stage.chance(0.6):
        crown = props.lump(rng, rng.uniform(3, 6, 3), palette.foliage(), 1)
        woods = terrain.scatter(rng, 14, 130, 700).repeat(25, axis=0) + rng.normal(0, 14, (350, 3))
        stage.add([copies(crown, terrain.points(woods[:, 0], woods[:, 2]) + np.array([0, 2, 0]))])
    bush, stone = plants.bush(palette), palette.rough(palette.grey(0.35, 0.7), 0.15)
    for foot in terrain.scatter(rng, rng.integers(0, 18), 3, 45):
        stage.add(bush, foot, stage.any_yaw())
    for foot in terrain.scatter(rng, rng.choice([0, 6, 40]), 2, 50):
        size = np.linalg.norm(foot) ** 0.5 * rng.uniform(0.03, 0.3)
        stage.add([props.lump(rng, size * rng.uniform(0.6, 1.4, 3), stone, 2)], foot)
    if stage.chance(0.6):
        roots = terrain.scatter(rng, rng.integers(300, 4000), 0.4, 22)
        stage.add([plants.grass(palette, roots, rng.uniform(0.08, 0.35))])
    if stage.chance(0.4):
        spots = terrain.scatter(rng, 25, 1.2, 12)
        stage.add([copies(mesh, spots) for mesh in plants.flowers(palette)])
    for foot in terrain.scatter(rng, rng.choice([0, 0, 1, 4]), 22, 120):
        meshes, _ = building(palette, int(rng.integers(2, 6)), int(rng.integers(1, 3)))
        stage.add(meshes, foot, float(np.arctan2(-foot[0], -foot[2])) + rng.normal(0, 0.5))


def _water(stage: Stage) -> Mesh:
    """A level surface that fills the hollows. Its normals ripple."""
    rng = stage.rng
    radii, angles = np.geomspace(1, _RADIUS, 90)[:, None], np.linspace(0, 2 * np.pi, 100)
    x, z = radii * np.cos(angles), radii * np.sin(angles)
    colour = rng.uniform((0.1, 0.2, 0.2), (0.2, 0.32, 0.4))
    material = replace(stage.palette.rough(colour, 0.15), gloss=0.8, mirror=0.1)
    mesh = sheet(np.stack([x, np.full_like(x, -rng.uniform(0.15, 0.8)), z], -1), material)
    ripples = rng.normal(0, rng.uniform(0.003, 0.03), mesh.normals.shape).astype(np.float32)
    return replace(mesh, normals=mesh.normals + ripples)


def open_land(stage: Stage) -> Scene:
    rng, terrain = stage.rng, Terrain(stage.rng)
    for foot in terrain.scatter(rng, rng.integers(5, 16), 1.5, 22):
        model = stage.model('animal', 'animal', 'animal', 'person', 'person', 'outdoor', 'vehicle')
        stage.place(model, foot, stage.any_yaw(), subject=True)
    for foot in terrain.scatter(rng, rng.integers(0, 3), 4, 14):
        for mesh in moved(props.fence(stage.palette, 16), foot * (1, 0, 1), stage.any_yaw()):
            lift = terrain.points(mesh.vertices[:, 0], mesh.vertices[:, 2]) * (0, 1, 0)
            stage.add([replace(mesh, vertices=(mesh.vertices + lift).astype(np.float32))])
    landscape(stage, terrain)

    def camera(rng: Rng) -> Camera:
        if stage.subjects and rng.random() < 0.45:
            return above_ground(stage.portrait(rng, (-0.03, 0.45)), terrain)
        height = rng.uniform(0.6, 2) if rng.random() < 0.8 else rng.uniform(3, 20)
        eye = terrain.scatter(rng, 1, 2, 18)[0].clip((-99, 0, -99)) + np.array([0, height, 0])
        bearing = np.arctan2(-eye[0], -eye[2]) + rng.normal(0, 0.7)
        return looking(rng, eye, bearing, rng.normal(-0.03 - 0.012 * height, 0.11), 8)

    return Scene(camera, daylight)


def above_ground(camera: Camera, terrain: Terrain) -> Camera:
    x, y, z = camera.eye
    return replace(camera, eye=np.array([x, max(y, terrain.points(x, z)[1] + 0.15, 0.1), z]))
