"""A cluttered room about the origin, with windows and a doorway to a second room."""

from dataclasses import dataclass, replace

import numpy as np

from mmbanks.scenes.camera import Camera
from mmbanks.scenes.layouts import plants, props
from mmbanks.scenes.layouts.buildings import building
from mmbanks.scenes.layouts.stage import Scene, Stage, looking
from mmbanks.scenes.lighting import Light, daylight, lamplight
from mmbanks.scenes.materials import Material
from mmbanks.scenes.meshes import Mesh, Model, box, copies, moved, panel, tube, turn
from mmbanks.scenes.textures import Rng

_THICKNESS = 0.16  # of walls
_ANNEX = 3.5  # the length of the second room

# The least and greatest width, height and length, for a room at home, a corridor and a hall.
_SIZES = (
    ((3, 2.4, 3.5), (6, 3.1, 7.5)),
    ((1.8, 2.4, 8), (3, 3.2, 18)),
    ((7, 3, 9), (12, 5, 18)),
)


@dataclass
class _Wall:
    """In a wall's own frame, x runs along it from its middle and z points into the room."""

    middle: np.ndarray
    yaw: float
    length: float
    height: float

    def point(self, x: float, y: float, z: float) -> np.ndarray:
        return self.middle + turn(self.yaw) @ (x, y, z)


def room(stage: Stage) -> Scene:
    least, greatest = _SIZES[stage.rng.choice(3, p=(0.75, 0.08, 0.17))]
    size = stage.rng.uniform(least, greatest, 3)
    furnish(stage, size)

    def camera(rng: Rng) -> Camera:
        if stage.subjects and rng.random() < 0.2:
            return inside(stage.portrait(rng), size)
        for _ in range(10):
            eye = size * (rng.beta(0.6, 0.6, 3) - 0.5) * 0.85
            eye[1] = rng.triangular(0.6, 1.5, 2.1)
            if stage.is_free(eye):
                break
        bearing = np.arctan2(-eye[0], -eye[2]) + rng.normal(0, 0.45)
        return looking(rng, eye, bearing, rng.normal(-0.12 * eye[1], 0.13), 2.8)

    return Scene(camera, lambda rng: indoor_light(rng, size))


def inside(camera: Camera, size: np.ndarray) -> Camera:
    low, high = size * (-0.5, 0, -0.5), size * (0.5, 1, 0.5)
    return replace(camera, eye=camera.eye.clip(low + 0.1, high - 0.1))


def indoor_light(rng: Rng, size: np.ndarray) -> Light:
    if rng.random() < 0.2:
        sun = daylight(rng, sky_brightness=2)
        return replace(sun, colour=1.5 * sun.colour, shelter=1.2)
    lamp = lamplight(rng, size * rng.uniform((-0.35, 0.6, -0.35), (0.35, 0.85, 0.35)))
    return replace(lamp, reach=lamp.reach * max(1, float(size[2]) / 7))


def furnish(stage: Stage, size: np.ndarray) -> None:
    """Add a room of this width, height and length, and all that is in it."""
    rng, palette = stage.rng, stage.palette
    width, height, length = size
    floor = replace(palette.floor(), mirror=rng.uniform(0.01, 0.05) * stage.chance(0.2))
    ceiling = palette.tiles() if stage.chance(0.15) else Material(palette.grey(0.8, 0.95))
    slab = width + 2 * _THICKNESS, 0.2, length + _ANNEX + 2 * _THICKNESS
    stage.add(
        [box((0, y, -_ANNEX / 2), slab, each) for y, each in ((-0.2, floor), (height, ceiling))]
    )
    walls = [
        _Wall(np.array([x, 0, z]), quarter * np.pi / 2, span, height)
        for x, z, quarter, span in (
            (0, -length / 2, 0, width),
            (-width / 2, 0, 1, length),
            (0, length / 2, 2, width),
            (width / 2, 0, 3, length),
            (0, -length / 2 - _ANNEX, 0, width),
            (-width / 2, -(length + _ANNEX) / 2, 1, _ANNEX),
            (width / 2, -(length + _ANNEX) / 2, 3, _ANNEX),
        )
    ]
    paint, trim = palette.wall(), Material(palette.pale(), gloss=0.2)
    for index, wall in enumerate(walls):
        _build(stage, wall, palette.wall() if stage.chance(0.25) else paint, trim, index == 0)
    _fill(stage, size)
    for wall in walls[:5]:
        _line(stage, wall)
    _overhead(stage, size)
    _outside(stage, size)


def _build(stage: Stage, wall: _Wall, paint: Material, trim: Material, doorway: bool) -> None:
    """A wall with a doorway, with windows or with neither."""
    rng, meshes = stage.rng, []

    def solid(left: float, right: float, bottom: float, top: float) -> None:
        foot = (left + right) / 2, bottom, -_THICKNESS / 2
        meshes.append(box(foot, (right - left, top - bottom, _THICKNESS), paint))
        if bottom == 0:
            meshes.append(box((foot[0], 0, 0), (right - left, 0.09, 0.03), trim))

    count = 1 if doorway else stage.chance(0.45) * max(1, int(wall.length / 3))
    bay, edge = wall.length / max(count, 1), -wall.length / 2
    span = min(rng.uniform(0.8, 1.1 if doorway and stage.chance(0.6) else 2.2), bay - 0.5)
    sill = 0.0 if doorway else float(rng.choice([0.15, 0.8, 1.0]))
    lintel, shift = rng.uniform(2, wall.height - 0.2), rng.uniform(-0.4, 0.4) * (bay - span)
    fittings = _frame(span, sill, lintel, trim)
    fittings += _door(stage, span, lintel) if doorway else _window(stage, span, sill, lintel, trim)
    for middle in edge + bay * (np.arange(count) + 0.5) + shift:
        left, right = middle - span / 2, middle + span / 2
        solid(edge, left, 0, wall.height)
        solid(left, right, lintel, wall.height)
        if sill:
            solid(left, right, 0, sill)
            pane = panel((left, sill, -_THICKNESS / 2), (span, 0, 0), (0, lintel - sill, 0), trim)
            stage.panes += moved([pane], wall.middle, wall.yaw)
        meshes += moved(fittings, (middle, 0, 0))
        stage.reserve(wall.point(middle, sill, 0), (span, lintel - sill, 1.2), wall.yaw)
        edge = right
    solid(edge, wall.length / 2, 0, wall.height)
    stage.add(meshes, wall.middle, wall.yaw)


def _frame(span: float, sill: float, lintel: float, trim: Material) -> list[Mesh]:
    z, depth = -_THICKNESS / 2, _THICKNESS + 0.04
    post = box((0, sill, z), (0.08, lintel - sill, depth), trim)
    beam = box((0, -0.04, z), (span + 0.1, 0.08, depth + 0.02), trim)
    levels = [(0, y, 0) for y in (sill, lintel) if y]
    return [copies(post, [(-span / 2, 0, 0), (span / 2, 0, 0)]), copies(beam, levels)]


def _door(stage: Stage, span: float, lintel: float) -> list[Mesh]:
    if span > 1.1 or stage.chance(0.3):
        return []
    leaf = box((span / 2, 0, 0), (span, lintel, 0.04), stage.palette.wood())
    handle = box((span - 0.12, 1, 0), (0.12, 0.025, 0.14), stage.palette.metal())
    return moved([leaf, handle], (-span / 2, 0, -_THICKNESS), stage.rng.uniform(0.4, 1.8))


def _window(stage: Stage, span: float, sill: float, lintel: float, trim: Material) -> list[Mesh]:
    rng, z = stage.rng, -_THICKNESS / 2
    across = np.linspace(-span / 2, span / 2, rng.integers(2, 6))[1:-1]
    levels = np.linspace(sill, lintel, rng.integers(2, 6))[1:-1]
    if stage.chance(0.2):  # a blind
        levels = np.arange(lintel, rng.uniform(sill, lintel - 0.3), -0.07)
    meshes = [
        copies(box((0, sill, z), (0.04, lintel - sill, 0.05), trim), np.outer(across, (1, 0, 0))),
        copies(box((0, 0, z), (span, 0.035, 0.04), trim), np.outer(levels, (0, 1, 0))),
    ]
    if stage.chance(0.5):
        curtain = props.curtain(stage.palette, span * rng.uniform(0.2, 0.5), lintel)
        meshes.append(copies(curtain, [(-span / 2, 0.1, 0.1), (span / 2, 0.1, 0.1)]))
    return meshes


def _line(stage: Stage, wall: _Wall) -> None:
    """Stand furniture along a wall, and hang things on it."""
    rng, palette = stage.rng, stage.palette

    def against(model: Model, y: float) -> list[Mesh]:
        width, height, depth = model.size
        if width > wall.length or y + height > wall.height:
            return []
        x = rng.uniform(-0.5, 0.5) * (wall.length - width)
        return stage.place(model, wall.point(x, y, depth / 2 + 0.002), wall.yaw)

    for _ in range(min(int(1.8 * wall.length), 11)):
        roles = 'furniture', 'furniture', 'furniture', 'table', 'seat'
        model = props.bookcase(palette) if stage.chance(0.12) else stage.model(*roles)
        stage.clutter(against(model, 0), rng.integers(0, 4))
    for _ in range(rng.integers(1, 2 + int(wall.length))):
        sort, y = rng.random(), rng.uniform(0.9, 1.7)
        if sort < 0.6:
            against(props.poster(palette, *rng.uniform(0.3, 1.3, 2)), y)
        elif sort < 0.8:
            against(stage.model('mounted'), y)
        elif shelf := against(
            Model.of([box(0, (rng.uniform(0.6, 1.5), 0.03, 0.25), palette.wood())]), y
        ):
            for x in rng.uniform(-0.3, 0.3, 3):
                foot = shelf[0].vertices.mean(0) + turn(wall.yaw) @ (x, 0.015, 0)
                stage.add(stage.small_thing().meshes, foot, stage.any_yaw())


def _fill(stage: Stage, size: np.ndarray) -> None:
    """Rugs, tables with seats about them, people and things left lying in the open."""
    rng, area = stage.rng, size[0] * size[2]

    def spot(spread: float = 0.36) -> np.ndarray:
        return size * rng.uniform(-spread, spread, 3) * (1, 0, 1)

    for layer in range(1, rng.integers(1, 4)):
        width, length = np.minimum(rng.uniform(1, 3, 2), size[0] / 2)
        corner = -width / 2, 0.002 * layer, -length / 2
        rug = panel(corner, (width, 0, 0), (0, 0, length), stage.palette.picture())
        stage.add([rug], spot(0.25), float(rng.choice([0, stage.any_yaw()])))
    table, seat = stage.model('table'), stage.model('seat')
    for _ in range(int(min(area / 18 + rng.random(), 6)) * (size[0] > 3)):
        foot, yaw = spot(0.3), float(rng.choice([0, np.pi / 2, stage.any_yaw()]))
        if meshes := stage.place(table, foot, yaw, subject=True):
            stage.clutter(meshes, rng.integers(2, 8))
            for quarter in rng.permutation(4)[: rng.integers(1, 5)]:
                facing = yaw + quarter * np.pi / 2
                back = turn(facing) @ (0, 0, table.size[0 if quarter % 2 else 2] / 2 + 0.2)
                stage.add(seat.meshes, foot - back, facing + rng.normal(0, 0.3))
    for _ in range(rng.integers(1, 4 + int(area / 15))):
        model = stage.model(
            'furniture', 'furniture', 'seat', 'person', 'person', 'animal', 'resting'
        )
        if model.size.max() < min(size[0] / 1.6, 2):
            stage.place(model, spot(), stage.any_yaw(), subject=True)
    for _ in range(rng.integers(0, 8)):
        stage.place(stage.small_thing(), spot(0.45), stage.any_yaw())


def _overhead(stage: Stage, size: np.ndarray) -> None:
    rng, (width, height, length) = stage.rng, size
    for _ in range(rng.integers(0, 3)):
        lamp = stage.model('hanging')
        foot = size * rng.uniform(-0.3, 0.3, 3)
        foot[1] = height - lamp.size[1]
        stage.place(lamp, foot, 0)
    rows = np.outer(np.arange(0.8 - length / 2, length / 2, rng.uniform(1, 3)), (0, 0, 1))
    if stage.chance(0.2):
        stage.add(
            [copies(box((0, height - 0.18, 0), (width, 0.2, 0.15), stage.palette.wood()), rows)]
        )
    if width > 7 and stage.chance(0.6):
        pillar = tube([(0, 0, 0), (0, height, 0)], rng.uniform(0.08, 0.3), stage.palette.wall(), 16)
        stage.add([copies(pillar, rows[::2] + np.array([x * width, 0, 0])) for x in (-0.22, 0.22)])


def _outside(stage: Stage, size: np.ndarray) -> None:
    """What the windows look out on."""
    rng, ground = stage.rng, -float(stage.rng.choice([0.25, 0.25, 3, 6]))
    stage.add([panel((-2000, ground, -2000), (4000, 0, 0), (0, 0, 4000), stage.palette.soil())])
    tree, (house, _) = (
        plants.tree(stage.palette),
        building(stage.palette, 5, int(rng.integers(2, 6))),
    )
    for bearing in rng.uniform(0, 2 * np.pi, 9):
        meshes, distance = (tree, 8) if stage.chance(0.55) else (house, 14)
        foot = turn(bearing) @ (0, ground, -size[2] / 2 - distance * rng.uniform(1, 2))
        stage.add(meshes, foot, bearing)
