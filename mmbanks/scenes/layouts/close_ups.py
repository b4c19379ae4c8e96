"""Things on a table or on the ground, seen from nearby."""

import numpy as np

from mmbanks.scenes.layouts import plants, props
from mmbanks.scenes.layouts.land import Terrain, above_ground, landscape
from mmbanks.scenes.layouts.rooms import furnish, indoor_light, inside
from mmbanks.scenes.layouts.stage import Scene, Stage
from mmbanks.scenes.lighting import daylight
from mmbanks.scenes.meshes import Model, panel


def indoor_close_up(stage: Stage) -> Scene:
    size = stage.rng.uniform((3.6, 2.4, 3.6), (5.5, 3, 6))
    subjects = _still_life(stage, on_table=stage.chance(0.75))
    furnish(stage, size)
    stage.subjects = subjects
    return Scene(
        lambda rng: inside(stage.portrait(rng, (0.05, 1.1)), size),
        lambda rng: indoor_light(rng, size),
    )


def outdoor_close_up(stage: Stage) -> Scene:
    _still_life(stage, on_table=stage.chance(0.3))
    terrain = Terrain(stage.rng)
    for foot in terrain.scatter(stage.rng, 8, 1.5, 5):
        model = (
            Model.of(plants.flowers(stage.palette)) if stage.chance(0.5) else stage.model('animal')
        )
        stage.place(model, foot, stage.any_yaw(), subject=True)
    landscape(stage, terrain)
    return Scene(lambda rng: above_ground(stage.portrait(rng, (0, 0.8)), terrain), daylight)


def _still_life(stage: Stage, on_table: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Crowd things together about the origin, and return them as subjects."""
    rng, palette = stage.rng, stage.palette
    width, height, depth = rng.uniform((1, 0.45, 0.7), (1.9, 0.95, 1.2))
    if on_table:
        stage.place(props.table(palette, width, height, depth), (0, 0, 0), 0)
    level = height if on_table else 0.005

    def spot() -> np.ndarray:
        return np.array([width * rng.uniform(-0.42, 0.42), level, depth * rng.uniform(-0.4, 0.4)])

    for layer in range(1, rng.integers(1, 5)):  # printed papers, which must come out flat
        x, z = rng.uniform(0.15, 0.4, 2)
        paper = panel((-x / 2, 4e-4 * layer, -z / 2), (x, 0, 0), (0, 0, z), palette.picture())
        stage.add([paper], spot() * (0.7, 1, 0.6), stage.any_yaw())
    for _ in range(rng.integers(12, 36)):
        sort = rng.random()
        if sort < 0.8:
            model = stage.small_thing()
        else:  # large things as toys, and cut flowers, add shapes
            roles = 'animal', 'animal', 'person', 'vehicle', 'outdoor'
            model = stage.model(*roles) if sort < 0.94 else Model.of(plants.flowers(palette))
            model = model.scaled(rng.uniform(0.15, 0.4) / model.size.max())
        stage.place(model, spot(), stage.any_yaw(), subject=True)
    stage.reserve((0, level + 0.7, 0), (width + 1, 0.3, depth + 1))  # keeps tall furniture away
    return list(stage.subjects)
