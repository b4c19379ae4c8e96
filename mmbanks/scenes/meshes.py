"""Triangle meshes and simple shapes. Lengths are metres, angles are radians and y is up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from mmbanks.imports import import_extra
from mmbanks.scenes.materials import Material


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3) indices of vertices
    normals: np.ndarray  # (V, 3), of any length; zero leaves the faces flat
    uv: np.ndarray  # (V, 2) texture coordinates
    material: Material

    def transformed(self, matrix: np.ndarray, shift: ArrayLike = 0) -> Mesh:
        matrix = matrix.astype(np.float32)
        vertices = self.vertices @ matrix.T + np.asarray(shift, np.float32)
        return replace(self, vertices=vertices, normals=self.normals @ np.linalg.inv(matrix))


def turn(yaw: float) -> np.ndarray:
    """The (3, 3) rotation about y that takes z towards x."""
    return np.array([[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]])


def moved(meshes: Iterable[Mesh], to: ArrayLike, yaw: float = 0, scale: float = 1) -> list[Mesh]:
    matrix = turn(yaw) * scale
    return [mesh.transformed(matrix, to) for mesh in meshes]


def face_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) normals, each twice as long as its face's area."""
    first, second, third = vertices[faces.T]
    return np.cross(second - first, third - first)


def flat(
    vertices: ArrayLike, faces: ArrayLike, material: Material, uv: ArrayLike | None = None
) -> Mesh:
    points = np.asarray(vertices, np.float32).reshape(-1, 3)
    coordinates = points[:, :2] if uv is None else np.asarray(uv, np.float32)
    return Mesh(points, np.asarray(faces, np.int32), np.zeros_like(points), coordinates, material)


def smoothed(mesh: Mesh) -> Mesh:
    of_faces = face_normals(mesh.vertices, mesh.faces).repeat(3, axis=0)
    sums = [np.bincount(mesh.faces.ravel(), axis, len(mesh.vertices)) for axis in of_faces.T]
    normals = np.stack(sums, 1, dtype=float)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    return replace(mesh, normals=normals.astype(np.float32))


def triangles(corners: np.ndarray, material: Material) -> Mesh:
    """Loose triangles with (F, 3, 3) corners."""
    return flat(corners, np.arange(3 * len(corners)).reshape(-1, 3), material)


def _grid_faces(rows: int, columns: int) -> np.ndarray:
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def sheet(points: np.ndarray, material: Material) -> Mesh:
    """A smooth surface through an (R, C, 3) grid of points, which a texture covers once."""
    rows, columns, _ = points.shape
    uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1)
    return smoothed(flat(points, _grid_faces(rows, columns), material, uv.reshape(-1, 2)))


def panel(
    corner: ArrayLike,
    across: ArrayLike,
    up: ArrayLike,
    material: Material,
    repeats: tuple[float, float] = (1, 1),
) -> Mesh:
    """The parallelogram with the edges `across` and `up`."""
    uv = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    points = np.asarray(corner) + uv @ np.array([across, up])
    return flat(points, [[0, 1, 3], [0, 3, 2]], material, uv * repeats)


def copies(mesh: Mesh, shifts: ArrayLike) -> Mesh:
    """One mesh that holds a copy at each of the (K, 3) shifts."""
    offsets = np.asarray(shifts, np.float32).reshape(-1, 1, 3)
    starts = np.arange(len(offsets), dtype=np.int32)[:, None, None] * len(mesh.vertices)
    normals, uv = (np.tile(values, (len(offsets), 1)) for values in (mesh.normals, mesh.uv))
    vertices, faces = (mesh.vertices + offsets).reshape(-1, 3), (mesh.faces + starts).reshape(-1, 3)
    return Mesh(vertices, faces, normals, uv, mesh.material)


@cache
def _unit_box() -> tuple[np.ndarray, np.ndarray]:
    shape = import_extra('trimesh', 'render').creation.box()
    return np.array(shape.vertices) + np.array([0, 0.5, 0]), np.array(shape.faces)


@cache
def _unit_ball(detail: int) -> tuple[np.ndarray, np.ndarray]:
    shape = import_extra('trimesh', 'render').creation.icosphere(detail)
    return np.array(shape.vertices), np.array(shape.faces)


def box(foot: ArrayLike, size: ArrayLike, material: Material) -> Mesh:
    """`foot` is the centre of the bottom face."""
    vertices, faces = _unit_box()
    return flat(vertices * np.asarray(size) + np.asarray(foot), faces, material)


def ball(centre: ArrayLike, radius: ArrayLike, material: Material, detail: int = 3) -> Mesh:
    """A ball of 20 x 4 ** `detail` faces. Three radii make it an ellipsoid."""
    vertices, faces = _unit_ball(detail)
    mesh = flat(vertices * np.asarray(radius) + np.asarray(centre), faces, material)
    return replace(mesh, normals=(vertices / np.asarray(radius)).astype(np.float32))


def tube(path: ArrayLike, radii: ArrayLike, material: Material, sides: int = 8) -> Mesh:
    """A round tube along (K, 3) points, with one radius or K of them."""
    points = np.asarray(path, float)
    along = np.gradient(points, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    first = np.cross(along, np.eye(3)[np.abs(along).max(0).argmin()])
    first /= np.linalg.norm(first, axis=1, keepdims=True) + 1e-9
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    rings = first[:, None] * np.cos(angles) + np.cross(along, first)[:, None] * np.sin(angles)
    return sheet(points[:, None] + np.reshape(radii, (-1, 1, 1)) * rings, material)


@dataclass(frozen=True)
class Model:
    """A thing that stands on the origin and faces +z."""

    meshes: list[Mesh]
    size: np.ndarray  # (3,) width, height and depth

    @classmethod
    def of(cls, meshes: list[Mesh], size: np.ndarray | None = None) -> Model:
        """Stand `meshes` on the origin, stretched to `size` if it is given."""
        vertices = np.concatenate([mesh.vertices for mesh in meshes])
        low, extent = vertices.min(0), np.ptp(vertices, axis=0).clip(1e-6)
        size = extent if size is None else size
        foot, stretch = low + extent * (0.5, 0, 0.5), size / extent
        return cls([mesh.transformed(np.diag(stretch), -foot * stretch) for mesh in meshes], size)

    def scaled(self, factor: float) -> Model:
        return Model(moved(self.meshes, 0, scale=factor), self.size * factor)
