"""Reads Sweet Home 3D's furniture libraries: zip files of OBJ models with a list of their sizes."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmbanks.errors import InputError, reading
from mmbanks.imports import import_extra
from mmbanks.io.files import StrPath, find_files
from mmbanks.scenes import textures
from mmbanks.scenes.materials import Material
from mmbanks.scenes.meshes import Mesh, Model, flat, smoothed
from mmbanks.scenes.textures import Rng

DEBIAN_FOLDER = '/usr/share/sweethome3d/furniture'

_LIST = 'PluginFurnitureCatalog.properties'
_MAX_BYTES = 2_200_000  # of one OBJ file; heavier models would dominate the time to build a scene
_MAX_TREE_BYTES = 5_000_000

# The first row whose category and name both match gives a model's role.
_ROLES = (
    ('Doors', '', 'unused'),
    (
        '',
        r'plug$|switch$|socket$|arrow|parking|crossing|swimming|rails|sidewalk|escalator',
        'unused',
    ),
    ('Characters', r'sitting|lying', 'resting'),
    ('Characters', r'male|boy|girl', 'person'),
    ('Characters', '', 'animal'),
    ('Vehicles', r'scooter|bike|cycle|yamaha|stroller|skateboard', 'outdoor'),
    ('Vehicles', '', 'vehicle'),
    ('Exterior', r'tree|pine|acacia|bamboo|ficus|beech|cypress|maple|poplar|blossom', 'tree'),
    ('Exterior', '', 'outdoor'),
    ('Lights', r'lamppost|street|park', 'outdoor'),
    ('', r'container|chimney', 'outdoor'),
    ('', r'hanging light|pendant|chandelier|ceiling fan', 'hanging'),
    ('Living|Office', r'(?<!side )(table|desk)\b', 'table'),
    ('Living|Office|Kitchen', r'chair|stool', 'seat'),
)


@dataclass(frozen=True, eq=False)
class Entry:
    library: Path
    member: str  # the OBJ file's name in the library
    size: np.ndarray  # (3,) width, height and depth in metres
    rotation: np.ndarray  # (3, 3), which stands the model upright


def _role(fields: dict[str, str], size: np.ndarray) -> str:
    for category, name, role in _ROLES:
        if re.match(category, fields.get('category', '')) and re.search(name, fields['name'], re.I):
            return role
    if float(fields.get('elevation', 0)):
        return 'mounted'
    return 'small' if size.max() < 0.62 else 'furniture'


def _read_entries(library: Path) -> list[tuple[str, Entry]]:
    entries = []
    with reading(library, 'the furniture library'), zipfile.ZipFile(library) as archive:
        listed: dict[str, dict[str, str]] = defaultdict(dict)
        text = archive.read(_LIST).decode('latin-1')
        for key, number, value in re.findall(r'^(\w+)#(\d+)=(.*)$', text, re.MULTILINE):
            listed[number][key] = value.strip()
        for fields in listed.values():
            member = fields['model'].lstrip('/')
            centimetres = np.array([fields[key] for key in ('width', 'height', 'depth')], float)
            size = (centimetres / 100).clip(1e-3)
            rotation = np.array(fields.get('modelRotation', '1 0 0 0 1 0 0 0 1').split(), float)
            role = _role(fields, size)
            limit = _MAX_TREE_BYTES if role == 'tree' else _MAX_BYTES
            usable = role != 'unused' and member.endswith('.obj')
            if usable and archive.getinfo(member).file_size <= limit:
                entries.append((role, Entry(library, member, size, rotation.reshape(3, 3))))
    return entries


def _convert(part: dict[str, Any]) -> Mesh:
    """One material's share of an OBJ file, as trimesh read it."""
    faces = import_extra('trimesh', 'render').geometry.triangulate_quads(part['faces'])
    source = getattr(part.get('visual'), 'material', None)
    uv, image = getattr(part.get('visual'), 'uv', None), getattr(source, 'image', None)
    if source is None:
        material = Material(np.full(3, 0.7))
    elif uv is None or image is None:
        gloss = float(source.specular[:3].mean()) / 400
        material = Material((source.diffuse[:3] / 255).clip(0.08, 0.95), gloss=gloss, stains=0.03)
    else:
        material = Material(texture=textures.square(np.asarray(image.convert('RGB'))), gloss=0.1)
        # Rays cannot pass through a texture's holes, so faces that lie in them are left out.
        alpha = np.asarray(image.convert('RGBA'))[::-1, :, 3]
        x, y = (uv[faces].mean(1) % 1 * (np.array(image.size) - 1)).astype(int).T
        faces = faces[alpha[y, x] > 32]
    return smoothed(flat(part['vertices'], faces, material, uv))


def _read_model(entry: Entry) -> Model:
    trimesh = import_extra('trimesh', 'render')
    with reading(entry.library, entry.member), zipfile.ZipFile(entry.library) as archive:
        folder = entry.member[: entry.member.rfind('/') + 1]
        files = {
            name.removeprefix(folder): io.BytesIO(archive.read(name))
            for name in archive.namelist()
            if name.startswith(folder)
        }
        loaded = trimesh.exchange.obj.load_obj(
            files[entry.member.removeprefix(folder)], trimesh.resolvers.ZipResolver(files)
        )
        parts = [part for part in loaded['geometry'].values() if len(part.get('faces', ()))]
        return Model.of([_convert(part).transformed(entry.rotation) for part in parts], entry.size)


class Catalogue:
    """The models in a folder of .sh3f files, by role. Each is read once, when first drawn."""

    def __init__(self, folder: StrPath = DEBIAN_FOLDER) -> None:
        self.libraries = find_files(folder, ['.sh3f'])
        self.roles: dict[str, list[Entry]] = defaultdict(list)
        for library in self.libraries:
            for role, entry in _read_entries(Path(folder, library)):
                self.roles[role].append(entry)
        if not self.roles:
            raise InputError(
                f'{folder} holds no .sh3f library of OBJ furniture. Install the Debian package '
                'sweethome3d-furniture, or name a folder of such files with --furniture.'
            )
        self._models: dict[Entry, Model] = {}

    def draw(self, rng: Rng, role: str) -> Model | None:
        """A random model for `role`, if there is any."""
        if not (entries := self.roles.get(role)):
            return None
        entry = entries[rng.integers(len(entries))]
        if entry not in self._models:
            self._models[entry] = _read_model(entry)
        return self._models[entry]
