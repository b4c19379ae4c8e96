"""Finds what rays meet, with Embree. Vectors are (3, N) float32, which NumPy handles fastest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmbanks.imports import import_extra
from mmbanks.scenes import textures
from mmbanks.scenes.meshes import Mesh

_WHITE = np.full((textures.SIDE, textures.SIDE, 3), 255, np.uint8)
_STAINS = textures.noise(np.random.default_rng(0), 1.3)
_CREASE = 0.8  # a smooth normal at a smaller cosine to its face belongs to a sharp edge


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(0)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-30)


@dataclass
class Hits:
    """Where N rays end. For a miss, `steps` is infinite and the surface's values mean nothing."""

    steps: np.ndarray  # (N,) in lengths of the ray
    distance: np.ndarray  # (N,) metres; 0 for a miss
    directions: np.ndarray  # (3, N) the rays, at unit length
    points: np.ndarray  # (3, N) just off the surface, so that new rays can start there
    normals: np.ndarray  # (3, N) towards the ray's origin
    albedo: np.ndarray  # (3, N) linear RGB
    mesh: np.ndarray  # (N,) indices into the world's meshes


class World:
    """Meshes made ready for rays. The materials' values are arrays with an item for each mesh."""

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]], dtype=np.int32)
        self._faces = np.concatenate([m.faces + at for m, at in zip(meshes, starts, strict=True)])
        self._mesh_of_face = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
        normals, uv = (np.concatenate([getattr(m, k) for m in meshes]) for k in ('normals', 'uv'))
        self._at_vertex = np.concatenate([unit(normals.T), uv.T], dtype=np.float32).copy()
        # Without `robust`, a ray can slip between two faces and find the sky inside a wall.
        self._scene = import_extra('embreex.rtcore_scene', 'render').EmbreeScene(robust=True)
        import_extra('embreex.mesh_construction', 'render').TriangleMesh(
            self._scene, np.concatenate([mesh.vertices for mesh in meshes]), self._faces
        )

        materials = [mesh.material for mesh in meshes]
        self._colour, self._repeat, self._stains, self.gloss, self.mirror, self.label = (
            np.array([getattr(material, name) for material in materials], np.float32).T
            for name in ('colour', 'repeat', 'stains', 'gloss', 'mirror', 'label')
        )
        images = [_WHITE if each.texture is None else each.texture for each in materials]
        distinct = {id(image): image for image in images}
        slots = {key: slot for slot, key in enumerate(distinct)}
        self._slot = np.array([slots[id(image)] for image in images])
        self._atlas = textures.Atlas(list(distinct.values()))

    def steps(self, origins: np.ndarray, rays: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
        """(N,) lengths of each ray to the first surface, or `limit` if that is less."""
        limits = np.full(rays.shape[1], limit, np.float32)
        return self._scene.run(*_for_embree(origins, rays), dists=limits, query='DISTANCE')

    def trace(self, origins: np.ndarray, rays: np.ndarray, spread: float) -> Hits:
        """`spread` is a pixel's width at a distance of 1, over which textures are averaged."""
        found = self._scene.run(*_for_embree(origins, rays), output=1)
        met = found['primID'] >= 0
        steps, u, v = (np.where(met, found[key], 0) for key in ('tfar', 'u', 'v'))
        face = found['primID'].clip(0)
        mesh = self._mesh_of_face[face]
        first, second, third = (self._at_vertex.take(at, 1) for at in self._faces.take(face, 0).T)
        second, third = second - first, third - first
        blended = first + u * second + v * third

        directions, distance = unit(rays), steps * np.sqrt(dot(rays, rays))
        across_face = np.where(met, np.ascontiguousarray(found['Ng'].T), -directions)
        facing = unit(across_face)
        cosine = dot(facing, directions)
        facing *= -np.sign(cosine)
        smooth = unit(blended[:3])
        agreement = dot(smooth, facing)
        normals = np.where(np.abs(agreement) > _CREASE, smooth * np.sign(agreement), facing)
        points = origins.astype(np.float32) + steps * rays

        uv_area = np.abs(second[3] * third[4] - second[4] * third[3])
        repeats_per_metre = np.sqrt(uv_area / (np.abs(dot(across_face, facing)) + 1e-20))
        footprint = distance * spread / np.abs(cosine).clip(0.01) ** 0.6
        repeat, planar = self._repeat[mesh], _planar_coordinates(points, facing)
        uv = np.where(repeat > 0, planar / repeat.clip(1e-3), blended[3:])
        footprint *= np.where(repeat > 0, 1 / repeat.clip(1e-3), repeats_per_metre)
        colour = self._atlas.colours(self._slot[mesh], uv, footprint) * self._colour.take(mesh, 1)
        colour *= 1 + self._stains[mesh] * _stains(planar, distance)

        points += facing * (1e-4 + 2e-4 * distance)
        steps[~met] = np.inf
        return Hits(steps, distance, directions, points, normals, colour**2, mesh)


def _for_embree(origins: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.broadcast_to(origins, rays.shape).astype(np.float32).T, rays.astype(np.float32).T


def _planar_coordinates(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(2, N) metres in the plane of two axes that lies closest to each surface."""
    x, y, z = np.abs(normals)
    level = y > 0.7 * np.maximum(x, z)
    across = np.where(~level & (x > z), points[2], points[0])
    return np.stack([across, np.where(level, points[2], points[1])])


def _stains(planar: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """(N,) blotches of two sizes. The finer fade out before they would shimmer."""
    fine, broad = (textures.sample(_STAINS, *(planar * scale))[0] for scale in (17, 0.6))
    return fine / (1 + distance / 40) + broad * (distance / 60).clip(0, 1.5)
