"""A street along z, with pavements, buildings, traffic and people."""

from dataclasses import replace

import numpy as np

from mmbanks.scenes.camera import Camera
from mmbanks.scenes.layouts import plants, props
from mmbanks.scenes.layouts.buildings import building
from mmbanks.scenes.layouts.stage import Scene, Stage, looking
from mmbanks.scenes.lighting import daylight
from mmbanks.scenes.materials import Material
from mmbanks.scenes.meshes import box, copies, panel
from mmbanks.scenes.textures import Rng

_KERB = 0.13
_HALF_LENGTH = 85.0


def street(stage: Stage) -> Scene:
    rng = stage.rng
    road = rng.uniform(2.5, 7)  # from the middle to the kerb
    pavement = rng.uniform(2, 5) if stage.chance(0.8) else rng.uniform(6, 12)
    storeys = int(rng.choice([2, 3, 5, 7, 14]))
    _surface(stage, road, pavement)
    for _ in range(rng.integers(3, 14)):
        side = int(rng.choice([-1, 1]))
        x = side * (road - 1.1 if stage.chance(0.6) else rng.uniform(0.2, 0.6) * road)
        yaw = (side > 0) * np.pi + rng.normal(0, 0.04)
        stage.place(stage.model('vehicle'), (x, 0, rng.normal(0, 14)), yaw, subject=True)
    for _ in range(rng.integers(8, 30)):
        x = rng.uniform(-1, 1) * (road + pavement - 0.5)
        foot = x, _KERB * (abs(x) > road), rng.normal(0, 9)
        model = stage.model('person', 'person', 'person', 'outdoor', 'outdoor', 'animal')
        if model.size.max() < 2.6 or abs(x) > road:
            stage.place(model, foot, stage.any_yaw(), subject=True)
    # These come last, or their leaves would use up the stage's allowance of faces.
    for side in (-1, 1):
        _frontage(stage, side, road + pavement, storeys)
        _kerbside(stage, side, road)
    _skyline(stage, storeys)

    def camera(rng: Rng) -> Camera:
        if stage.subjects and rng.random() < 0.3:
            return stage.portrait(rng, (-0.03, 0.25))
        height = rng.uniform(1, 2) if rng.random() < 0.85 else rng.uniform(3, 12)
        eye = np.array([rng.uniform(-1, 1) * (road + pavement - 1), height, rng.uniform(-17, 17)])
        bearing = (eye[2] > 0) * np.pi + rng.normal(0, 0.3 if rng.random() < 0.7 else 1.2)
        return looking(rng, eye, bearing, rng.normal(0.07 - 0.035 * height, 0.11), 10)

    return Scene(camera, daylight)


def _surface(stage: Stage, road: float, pavement: float) -> None:
    rng, palette = stage.rng, stage.palette
    asphalt = palette.rough(palette.grey(0.28, 0.55)) if stage.chance(0.8) else palette.bricks()
    asphalt = replace(asphalt, stains=0.08, mirror=0.04 * stage.chance(0.12))
    paving = palette.tiles() if stage.chance(0.6) else palette.masonry()
    sides = [(side * (road + pavement / 2), 0, 0) for side in (-1, 1)]
    stage.add(
        [
            panel((-3000, -0.03, -3000), (6000, 0, 0), (0, 0, 6000), palette.soil()),
            box((0, -0.2, 0), (2 * road, 0.2, 1200), asphalt),
            copies(box((0, -0.1, 0), (pavement, _KERB + 0.1, 400), paving), sides),
        ]
    )
    paint = Material(np.array([0.85, 0.85, rng.choice([0.85, 0.85, 0.25])]), stains=0.1)
    if stage.chance(0.75):
        dashes = np.outer(np.arange(-150, 150, 6), (0, 0, 1))
        stage.add([copies(box(0, (0.14, 0.003, rng.uniform(2, 6)), paint), dashes)])
    if stage.chance(0.5):
        stripes = np.outer(np.arange(0.6 - road, road - 0.3), (1, 0, 0))
        stage.add([copies(box((0, 0, rng.uniform(-15, 15)), (0.5, 0.005, 3), paint), stripes)])


def _frontage(stage: Stage, side: int, offset: float, storeys: int) -> None:
    """Buildings with gaps between them, or a park."""
    rng, yaw = stage.rng, -side * np.pi / 2
    gaps = 1.0 if stage.chance(0.15) else rng.uniform(0.05, 0.5 if storeys < 4 else 0.2)
    garden = rng.uniform(2, 7) if storeys < 4 and stage.chance(0.7) else 0.0
    trees, z = [plants.tree(stage.palette) for _ in range(2)], -_HALF_LENGTH
    while z < _HALF_LENGTH:
        if stage.chance(gaps):
            width = rng.uniform(6, 14)
            foot = side * (offset + rng.uniform(1, 14)), 0, z + width / 2
            stage.add(trees[rng.integers(2)], foot, stage.any_yaw())
        else:
            height = int(rng.integers(max(1, storeys // 2), storeys + 1))
            meshes, width = building(stage.palette, int(rng.integers(3, 8)), height)
            stage.add(meshes, (side * (offset + garden + rng.uniform(0, 1)), 0, z + width / 2), yaw)
        if (garden or gaps == 1) and abs(z) < 45:
            stage.add(props.fence(stage.palette, width - 1), (side * offset, 0, z + width / 2), yaw)
            stage.add(plants.bush(stage.palette), (side * (offset + 1.2), 0, z + 2))
        z += width + 0.05


def _kerbside(stage: Stage, side: int, road: float) -> None:
    rng, palette = stage.rng, stage.palette
    x, yaw = side * (road + 0.5), -side * np.pi / 2
    bollard = [box(0, (0.1, rng.uniform(0.6, 1.1), 0.1), palette.metal())]
    rows = (props.pole(palette), 0.9, 18), (plants.tree(palette), 0.45, 14), (bollard, 0.3, 2.5)
    for meshes, probability, pitch in rows:
        if stage.chance(probability):
            pitch *= rng.uniform(0.8, 1.4)
            spots = np.outer(np.arange(-55 + rng.uniform(0, pitch), 55, pitch), (1, 0, 0))
            stage.add([copies(mesh, spots) for mesh in meshes], (x, _KERB, 0), yaw)
    for _ in range(rng.integers(1, 4)):
        stage.add(props.pole(palette), (x, _KERB, rng.normal(0, 18)), stage.any_yaw())
    if stage.chance(0.25):
        stage.add(props.fence(palette, rng.uniform(6, 25)), (x, _KERB, rng.normal(0, 10)), yaw)
    if stage.chance(0.3):
        for z in rng.uniform(-40, 40, 4):
            top = np.array([x, rng.uniform(5, 8), z])
            stage.add(
                [props.wire(top * (3, 1, 1), top * (-3, 1, 1) + (0, 0, rng.normal(0, 6)), 0.025)]
            )


def _skyline(stage: Stage, storeys: int) -> None:
    """Far buildings, some of which close the view down the street."""
    rng = stage.rng
    for _ in range(rng.integers(0, 9)):
        end = rng.choice([-1, 1])
        meshes, _ = building(
            stage.palette, int(rng.integers(5, 12)), int(rng.integers(2, 3 * storeys))
        )
        foot = rng.normal(0, 30), 0, end * rng.uniform(_HALF_LENGTH + 15, 300)
        stage.add(meshes, foot, (end > 0) * np.pi + rng.normal(0, 0.3))
