"""Turns a world, a camera and a light into linear colours, exact depth and labels."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mmbanks.scenes.camera import Camera
from mmbanks.scenes.lighting import Light, column
from mmbanks.scenes.tracing import Hits, World, dot, unit

# Further samples within a pixel at an edge, as (down, across). Each leans to one neighbour.
_SUBPIXELS = np.array([[-3, 1], [1, 3], [3, -1], [-1, -3]]) / 8
_SHADOW_TILE, _AMBIENT_TILE = 3, 5
_TYPICAL_EXPOSURE = np.array([[0.5], [0.8]], np.float32)  # what is seen in reflection casts no rays


@dataclass
class Frame:
    colours: np.ndarray  # (H, W, 3) float32 linear RGB, averaged over each pixel
    depth: np.ndarray  # (H, W) float32 planar metres at pixel centres; the sky is infinite
    labels: np.ndarray  # (H, W) uint8


def render(world: World, camera: Camera, light: Light, height: int, width: int) -> Frame:
    eye, spread = column(camera.eye), 1 / camera.focal_length(width)
    hits = world.trace(eye, camera.pixel_rays(height, width), spread)
    exposure = _exposure(world, hits, light, height, width)
    colours = _shade(world, hits, light, exposure) + _reflections(world, hits, light, spread)

    edges = np.flatnonzero(_edges(hits, colours, height, width))
    rows, columns = np.divmod(edges, width)
    inverse = 1 / hits.steps
    total = colours.take(edges, 1)
    for down, across in _SUBPIXELS if len(edges) else ():
        more = world.trace(eye, camera.rays(rows + down, columns + across, height, width), spread)
        # To save rays, shadows come from this pixel or its neighbour, whichever is closer in depth.
        beside = (rows + round(2 * down)).clip(0, height - 1) * width
        beside += (columns + round(2 * across)).clip(0, width - 1)
        own_gap, other_gap = (np.abs(inverse[at] - 1 / more.steps) for at in (edges, beside))
        borrowed = exposure.take(np.where(own_gap <= other_gap, edges, beside), 1)
        total += _shade(world, more, light, borrowed) + _reflections(world, more, light, spread)
    colours[:, edges] = total / (1 + len(_SUBPIXELS))
    return Frame(
        np.ascontiguousarray(colours.T).reshape(height, width, 3),
        hits.steps.reshape(height, width),
        world.label[hits.mesh].astype(np.uint8).reshape(height, width),
    )


def _shade(world: World, hits: Hits, light: Light, exposure: np.ndarray) -> np.ndarray:
    """(3, N) linear RGB. `exposure` holds the shares of direct and of ambient light that arrive."""
    to_light = column(light.position) - hits.points
    strength = exposure[0] / (1 + dot(to_light, to_light) / light.reach**2)
    to_light = unit(to_light)
    direct = strength * dot(hits.normals, to_light).clip(0)
    ambient = (0.15 + 0.85 * exposure[1]) * (1 + dot(hits.normals, column(light.ambient_from)))
    highlight = np.exp(50 * (dot(hits.normals, unit(to_light - hits.directions)) - 1).clip(-0.5))
    colours = column(light.colour) * direct * (hits.albedo + world.gloss[hits.mesh] * highlight)
    colours += column(light.ambient) * ambient * (hits.albedo + 0.012)
    haze = 1 - np.exp(-hits.distance / light.sky.visibility)
    colours += (column(0.7 * light.sky.horizon + 0.2 * light.sky.zenith) - colours) * haze
    sky = np.flatnonzero(np.isinf(hits.steps))
    colours[:, sky] = light.sky.colours(hits.directions.take(sky, 1))
    return colours


def _reflections(world: World, hits: Hits, light: Light, spread: float) -> np.ndarray:
    """(3, N) light that polished surfaces and water pass on."""
    colours = np.zeros_like(hits.albedo)
    mirror = world.mirror[hits.mesh]
    if len(shiny := np.flatnonzero((mirror > 0) & np.isfinite(hits.steps))):
        normals, directions = hits.normals.take(shiny, 1), hits.directions.take(shiny, 1)
        cosine = dot(normals, directions)
        seen = world.trace(
            hits.points.take(shiny, 1), directions - 2 * cosine * normals, 4 * spread
        )
        share = (mirror[shiny] * (1 + 6 * (1 - np.abs(cosine)) ** 4)).clip(0, 0.85)
        colours[:, shiny] = share * _shade(world, seen, light, _TYPICAL_EXPOSURE)
    return colours


def _exposure(world: World, hits: Hits, light: Light, height: int, width: int) -> np.ndarray:
    """(2, N) shares of direct and of ambient light that reach each pixel.

    A pixel casts one ray for each. The pixels of a small tile aim theirs differently, so that
    averaging over a tile's width gives soft shadows without noise.
    """
    source = column(light.position) + light.radius * _tiled_sphere(_SHADOW_TILE, height, width)
    to_light = source - hits.points
    direct = _clearance(world, hits, to_light, dot(to_light, hits.normals) > 0) >= 1
    around = unit(hits.normals + 0.98 * _tiled_sphere(_AMBIENT_TILE, height, width))
    ambient = _clearance(world, hits, around * light.shelter, np.True_)
    links = _links(hits, height, width)
    direct, ambient = direct.reshape(height, width), ambient.reshape(height, width)
    for _ in range(2):  # one pass would leave a shadow's edge in steps as wide as the tile
        direct = _average(direct, links, _SHADOW_TILE)
    return np.stack([direct.ravel(), _average(ambient, links, _AMBIENT_TILE).ravel()])


def _clearance(
    world: World, hits: Hits, rays: np.ndarray, wanted: np.ndarray | np.bool_
) -> np.ndarray:
    """(N,) the share of each wanted ray that is free, from its hit onwards. Others give 0."""
    chosen = np.flatnonzero(wanted & np.isfinite(hits.steps))
    shares = np.zeros_like(hits.steps)
    shares[chosen] = world.steps(hits.points.take(chosen, 1), rays.take(chosen, 1), 1)
    return shares


@cache
def _even_directions(count: int) -> np.ndarray:
    """(3, count) points spread over the unit sphere, in a shuffled order."""
    index = np.random.default_rng(0).permutation(count)
    y, angle = 1 - (2 * index + 1) / count, index * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - y**2)
    return np.array([ring * np.cos(angle), y, ring * np.sin(angle)], np.float32)


def _tiled_sphere(tile: int, height: int, width: int) -> np.ndarray:
    index = np.arange(height)[:, None] % tile * tile + np.arange(width) % tile
    return _even_directions(tile**2).take(index.ravel(), 1)


def _links(hits: Hits, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each pixel lies on one surface with the next one down, and the next one across."""
    points, normals = (each.reshape(3, height, width) for each in (hits.points, hits.normals))
    tolerance = 0.01 * hits.distance.reshape(height, width)

    def linked(points: np.ndarray, normals: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        in_plane = np.abs(dot(np.diff(points, axis=1), normals[:, 1:])) < tolerance[1:]
        return in_plane & (dot(normals[:, 1:], normals[:, :-1]) > 0.7)

    across = linked(points.swapaxes(1, 2), normals.swapaxes(1, 2), tolerance.T)
    return linked(points, normals, tolerance), across


def _average(values: np.ndarray, links: tuple[np.ndarray, np.ndarray], tile: int) -> np.ndarray:
    """(H, W) means over a tile about each pixel, which stop at the edges of surfaces."""
    sums = np.stack([values, np.ones_like(values)]).astype(np.float32)
    for link in links:
        total, joined = sums.copy(order='K'), link
        for step in range(1, tile // 2 + 1):
            total[:, step:] += sums[:, :-step] * joined
            total[:, :-step] += sums[:, step:] * joined
            joined = joined[:-1] & link[step:]
        sums = total.swapaxes(1, 2)
    return sums[0] / sums[1]


def _edges(hits: Hits, colours: np.ndarray, height: int, width: int) -> np.ndarray:
    """(H, W) pixels where two surfaces of different colours meet."""
    down, across = _links(hits, height, width)
    mesh, met = hits.mesh.reshape(height, width), np.isfinite(hits.steps).reshape(height, width)
    tones = np.sqrt(colours).reshape(3, height, width)
    edges = np.zeros((height, width), bool)
    for link, order in (down, (0, 1)), (across, (1, 0)):
        marks, ids, solid = (each.transpose(order) for each in (edges, mesh, met))
        contrast = np.abs(np.diff(tones, axis=1 + order[0])).max(0).transpose(order)
        differs = (~link | (ids[1:] != ids[:-1])) & (solid[1:] | solid[:-1]) & (contrast > 0.04)
        marks[1:] |= differs
        marks[:-1] |= differs
    return edges
