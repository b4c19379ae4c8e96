"""Finds each photo's label: by name, by a tag in the name such as `_mask`, or by time."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from mmbanks.errors import InputError
from mmbanks.io.files import find_files

Tag = tuple[str, str]  # the text before and after the part of a name that a pair shares
_NO_TAG = '', ''
_TAGS_TRIED = 8
_TAG_EDGE = re.compile(r'[-_. ]')
_JPEG = '.jpg', '.jpeg'
ROLE_WORDS = {
    'images': re.compile(r'rgb|colou?r|im(g|age)|photo', re.IGNORECASE),
    'depths': re.compile(r'depth|disp', re.IGNORECASE),
    'masks': re.compile(r'mask|label|seg|class|annot|semantic', re.IGNORECASE),
}


@dataclass
class Files:
    """The files below `folder` that the dataset's `option` selects, by their relative names."""

    option: str
    folder: str
    names: list[str]

    @classmethod
    def find(cls, option: str, place: str, suffixes: Collection[str]) -> Files:
        """`place` is a folder, or a folder and a pattern for file names: `all/*_mask.png`."""
        folder, pattern = os.path.split(place) if '*' in os.path.basename(place) else (place, '')
        names = find_files(folder, suffixes)
        if pattern:
            names = [n for n in names if fnmatchcase(os.path.basename(n).lower(), pattern.lower())]
        return cls(option, folder, names)

    def path(self, name: str) -> str:
        return f'{self.folder.rstrip("/")}/{name}'

    def shares_folder(self, other: Files) -> bool:
        return os.path.realpath(self.folder) == os.path.realpath(other.folder)

    def without(self, other: Files) -> Files:
        """Leave out `other`'s folder, if it lies below this one."""
        inner = os.path.relpath(other.folder, self.folder).replace(os.sep, '/') + '/'
        return Files(self.option, self.folder, [n for n in self.names if not n.startswith(inner)])


class UnpairedError(InputError):
    """A photo has no label of its name, or a label no photo."""


def pair_by_name(photos: Files, labels: Files) -> dict[str, str]:
    """{photo: label}. Only other files of a paired sample, such as its normals, may be left."""
    shared = photos.shares_folder(labels)
    same_stems = not shared and set(map(_stem, photos.names)) == set(map(_stem, labels.names))
    tags = (_NO_TAG, _NO_TAG) if same_stems else _choose_tags(photos, labels, shared)
    photo_names, label_names = _tagged(photos, labels, tags, shared)
    photo_of = _one_each(photos, photo_names)
    label_of = _one_each(labels, label_names)
    paired = photo_of.keys() & label_of.keys()
    used = {names[key] for names in (photo_of, label_of) for key in paired}
    for own, tag, other, lack in (
        (photos, tags[0], labels, 'label'),
        (labels, tags[1], photos, 'photo'),
    ):
        alone = [name for name in own.names if name not in used]
        if shared or tag != _NO_TAG or own is labels:
            alone = [n for n in alone if paired.isdisjoint(_key(n, t) for t in _tags(n))]
        if shared and own is photos:
            label_files = set(label_of.values())
            alone = [name for name in alone if name not in label_files]
        if alone:
            raise UnpairedError(
                f'{own.path(alone[0])} has no {lack} in {other.folder} ({len(alone)} such in all). '
                f"Add or remove files, or choose with a pattern: {own.option}='FOLDER/*_x.png'."
            )
    return {name: label_of[key] for key, name in photo_of.items() if key in paired}


def _stem(name: str) -> str:
    return name.rpartition('.')[0]


def _tags(name: str) -> Iterator[Tag]:
    """Every way to read the first word or the last few words of a file's name as a tag."""
    yield _NO_TAG
    base = _stem(name).rpartition('/')[2]
    edges = [match.start() for match in _TAG_EDGE.finditer(base)]
    yield from (('', base[at:]) for at in edges[-3:] if at and base[at + 1 : at + 2].isalpha())
    if word := re.match(r'[^\W\d_]+[-_. ]?(?=.*\d)', base):
        yield word[0], ''


def _key(name: str, tag: Tag) -> str | None:
    """What is left of `name` without its suffix and `tag`; None if it lacks the tag."""
    folder, slash, base = _stem(name).rpartition('/')
    if not (base.startswith(tag[0]) and base.endswith(tag[1])):
        return None
    return folder + slash + base.removeprefix(tag[0]).removesuffix(tag[1])


def _keyed(names: Iterable[str], tag: Tag) -> dict[str, str]:
    return {name: key for name in names if (key := _key(name, tag)) is not None}


def _tagged(
    photos: Files, labels: Files, tags: tuple[Tag, Tag], shared: bool
) -> tuple[dict[str, str], dict[str, str]]:
    """{name: key} of the photos and of the labels that carry their tag."""
    label_names = _keyed(labels.names, tags[1])
    if shared and tags[0] == tags[1]:  # a.jpg beside a.png
        label_names = {n: key for n, key in label_names.items() if not n.lower().endswith(_JPEG)}
    photo_names = (name for name in photos.names if not (shared and name in label_names))
    return _keyed(photo_names, tags[0]), label_names


def _common_tags(files: Files) -> list[Tag]:
    """The likeliest tags of these files, but none that names another role."""
    counts = Counter(tag for name in files.names for tag in _tags(name))
    others = [ROLE_WORDS[role] for role in ('depths', 'masks') if role != files.option]
    tags = (tag for tag, _ in counts.most_common(_TAGS_TRIED))
    return [tag for tag in tags if not any(words.search(''.join(tag)) for words in others)]


def _choose_tags(photos: Files, labels: Files, shared: bool) -> tuple[Tag, Tag]:
    """Of the tags that pair most files, those whose words fit their roles."""
    label_tags, found = _common_tags(labels), {}
    for tags in ((one, other) for one in _common_tags(photos) for other in label_tags):
        photo_names, label_names = _tagged(photos, labels, tags, shared)
        label_of = {key: name for name, key in label_names.items()}
        pairs = [(name, label_of[key]) for name, key in photo_names.items() if key in label_of]
        if pairs:
            found[tags] = len(pairs), hash(tuple(pairs))
    if not found:
        return _NO_TAG, _NO_TAG
    most = max(count for count, _ in found.values())
    ranks = {
        tags: (
            not shared and tags[1] == _NO_TAG,
            bool(ROLE_WORDS[labels.option].search(''.join(tags[1]))),
            count,
            tags[0] == _NO_TAG or bool(ROLE_WORDS['images'].search(''.join(tags[0]))),
            tags[0] == _NO_TAG,
            tags[1] == _NO_TAG,
        )
        for tags, (count, _) in found.items()
        if 2 * count > most
    }
    best = max(ranks, key=ranks.__getitem__)
    for rival, rank in ranks.items():
        if rank == ranks[best] and found[rival] != found[best]:
            side = int(rival[1] != best[1])
            files, one, other = (photos, labels)[side], '*'.join(best[side]), '*'.join(rival[side])
            raise InputError(
                f'{files.folder} holds both {one} and {other} files. Choose with a pattern, such '
                f"as {files.option}='{files.path(one)}.*'."
            )
    return best


def _one_each(files: Files, keys: dict[str, str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, key in keys.items():
        if (twin := names.setdefault(key, name)) != name:
            raise InputError(
                f'{files.folder} holds both {twin} and {name}. Keep one of the two, or choose with '
                f"a pattern, such as {files.option}='{files.path('*.' + name.rpartition('.')[2])}'."
            )
    return names
