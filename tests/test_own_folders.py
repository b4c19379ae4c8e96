"""Pairing and splitting of folders as people have them."""

from hashlib import md5
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import save_image

from mmbanks.datasets import base
from mmbanks.datasets.folder import FolderDataset
from mmbanks.datasets.inspection import load_unchanged
from mmbanks.datasets.splits import one_stretch
from mmbanks.errors import InputError

CLASSES = dict(classes=['a', 'b'])
DEPTH = dict(unit='mm')
ONE_FOLDER = dict(images='x', depths='x', masks='x')


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def paired(root, **options):
    data = FolderDataset(root, split='all', **options)
    keys = 'img_path', *data.labels
    items = map(data.get_data_info, range(len(data)))
    return [[Path(item[key]).relative_to(root).as_posix() for key in keys] for item in items]


@pytest.mark.parametrize('stems', [['0'], ['01', '02', '10'], ['hall', 'living_room', 'a/b-c']])
@pytest.mark.parametrize(
    'sample, others, options',
    [
        ('images/{}.jpg masks/{}_mask.png', '', CLASSES),
        ('images/{}_color.png depths/{}_depth.png', '', DEPTH),
        ('images/{}.jpg masks/{}_color.png', '', CLASSES),
        ('images/{}.jpg masks/{}.png', 'masks/{}_mask_preview.png', CLASSES),
        ('images/{}_leftImg8bit.png masks/{}_gt_labelIds.png', 'masks/{}_gt_color.png', CLASSES),
        ('x/{}.png x/{}_mask.png', 'x/{}_depth.png x/{}_normal.png', CLASSES | ONE_FOLDER),
        ('x/{}.jpg x/{}_mask.jpg', '', CLASSES | ONE_FOLDER),
        ('x/{}.jpg x/{}.png', '', CLASSES | ONE_FOLDER),
        ('x/{}.png x/{}_L.png', '', CLASSES | ONE_FOLDER),
        ('x/{}.color.png x/{}.depth.png', 'x/{}.pose.txt', DEPTH | ONE_FOLDER),
        ('x/{}.png x/{}_depth.npy', 'x/{}_depth_mask.npy', DEPTH | ONE_FOLDER),
        ('x/{}_rgb.png x/{}_depth.png x/{}_seg.png', '', DEPTH | CLASSES | ONE_FOLDER),
        ('x/{}.jpg x/labels/{}.png', '', CLASSES | dict(images='x', masks='x/labels')),
        ('images/{}.jpg masks/{}_b.png', 'masks/{}_a.png', CLASSES | dict(masks='masks/*_b.png')),
    ],
)
def test_labels_are_paired_by_their_tags(tmp_path, stems, sample, others, options):
    touch(tmp_path, [name.format(stem) for stem in stems for name in f'{sample} {others}'.split()])
    expected = [[name.format(stem) for name in sample.split()] for stem in stems]
    assert paired(tmp_path, **options) == sorted(expected)


def test_labels_are_paired_by_their_prefixes(tmp_path):
    expected = [[f'x/rgb_{n}.png', f'x/depth_{n}.png'] for n in range(3)]
    touch(tmp_path, np.ravel(expected))
    assert paired(tmp_path, **DEPTH, **ONE_FOLDER) == expected


@pytest.mark.parametrize(
    'names, options, message',
    [
        ('images/1.jpg masks/1_a.png masks/1_b.png', {}, r"Choose with a pattern.*masks='"),
        ('images/1.jpg images/2.jpg masks/1_mask.png', {}, '2.jpg has no label'),
        ('images/1.jpg masks/1.png masks/2.png', {}, '2.png has no photo'),
        ('images/a_1.jpg masks/a_2.png', {}, 'a_1.jpg has no label'),
        ('x/1.png x/2.png x/1_mask.png', ONE_FOLDER, '2.png has no label'),
        ('x/1.png x/2_mask.png x/1_mask.png', ONE_FOLDER, '2_mask.png has no photo'),
        ('x/1.png x/1_depth.png', ONE_FOLDER, '1.png has no'),
        ('images/1.jpg labels/1.png', {}, 'with masks='),
        ('images/10.10.jpg masks/10.50.png', {}, 'max_time_gap'),
    ],
)
def test_unclear_pairs_are_named(tmp_path, names, options, message):
    touch(tmp_path, names.split())
    with pytest.raises(InputError, match=message):
        paired(tmp_path, **CLASSES, **options)


@pytest.mark.parametrize(
    'stamp', [lambda ms: f'{999 + ms / 1e3:.6f}', lambda ms: 16 * 10**17 + ms * 10**6]
)
def test_frames_are_paired_by_time_and_skipped_media_is_named(tmp_path, monkeypatch, stamp):
    monkeypatch.setattr(base, 'print_log', lambda message, *_: warnings.append(message))
    warnings = []
    touch(tmp_path, [f'images/{stamp(ms)}.png' for ms in (100, 133, 166, 200)] + ['images/a.DNG'])
    touch(tmp_path, [f'depths/{stamp(ms)}.png' for ms in (60, 95, 140, 204)])
    assert paired(tmp_path, **DEPTH) == [
        [f'images/{stamp(photo)}.png', f'depths/{stamp(depth)}.png']
        for photo, depth in ((100, 95), (133, 140), (200, 204))
    ]
    assert 'a.DNG' in warnings[0] and f'{stamp(166)}.png' in warnings[1]


def test_tums_list_absolute_folders_and_smaller_depth(tmp_path):
    save_image(tmp_path / 'rgb/1.10.png', np.zeros((2, 4, 3), np.uint8))
    save_image(tmp_path / 'depth/1.11.png', np.uint16([[5000, 0]]))
    (tmp_path / 'a.txt').write_text('1.10 rgb/1.10.png 1.11 depth/1.11.png\n')
    (tmp_path / 'b.txt').write_text('1.11 depth/1.11.png 1.10 rgb/1.10.png\n')
    folders = dict(images=str(tmp_path / 'rgb'), depths=str(tmp_path / 'depth'))
    for options in (
        dict(data_root=tmp_path, pairs='a.txt'),
        dict(data_root=tmp_path, pairs='b.txt'),
        dict(data_root='elsewhere', **folders),
        folders,
    ):
        sample = load_unchanged(FolderDataset(unit=1 / 5000, split='all', **options), 0)
        np.testing.assert_allclose(sample['gt_depth_map'], [[1, 1, np.nan, np.nan]] * 2, 1e-6)
    (tmp_path / 'c.txt').write_text('depth/1.11.png,rgb/1.10.png')
    with pytest.raises(InputError, match='Put photos first'):
        FolderDataset(tmp_path, pairs='c.txt', unit='mm')
    with pytest.raises(InputError, match='only one image'):
        FolderDataset(unit='mm', split='val', **folders)


def digest(*parts):
    return md5(repr(parts).encode()).hexdigest()


def moments(count, *patterns):
    """For each moment in order, the names of its views or copies."""
    return [[pattern.format(n) for pattern in patterns] for n in range(count)]


RECORDINGS = {
    'steps of 30': [
        [f'{clip}{30 * n:05}.png']
        for clip, count in (('0001TP_0', 62), ('0006R0_f', 101), ('0016E5_', 204))
        for n in range(count)
    ],
    'unpadded': moments(400, 'frame{}.jpg'),
    'timestamps': [[f'{998 + n / 30:.6f}.png'] for n in range(300)],
    'camera suffix': moments(200, '{:05}_cam0.jpg', '{:05}_cam1.jpg'),
    'camera prefix': moments(200, 'a_{:05}.jpg', 'b_{:05}.jpg'),
    'stereo folders': moments(200, 'run/left/{}.jpg', 'run/right/{}.jpg'),
    'six cameras': moments(200, *(f'cam{camera}/{{}}.jpg' for camera in range(6))),
    'roboflow': [[f's{n}_jpg.rf.{digest(n, c)}.jpg' for c in range(3)] for n in range(480)],
    'mirrored copies': moments(100, 'img{}.jpg', 'img{}_flip.jpg', 'img{} (1).jpg'),
}


@pytest.mark.parametrize('recording', RECORDINGS.values(), ids=RECORDINGS)
def test_neighbours_and_copies_stay_on_one_side(recording):
    names = sorted(name for moment in recording for name in moment)
    held = dict(zip(names, one_stretch(names), strict=True))
    sides = [{held[name] for name in moment} for moment in recording]
    assert all(len(side) == 1 for side in sides)
    assert sum(one != other for one, other in pairwise(sides)) == 1
    assert 0.08 <= np.mean(list(held.values())) <= 0.13


@pytest.mark.parametrize(
    'scenes, frames, pattern',
    [(9, 100, 's{}/{}.jpg'), (5, 20, 's{}/{}.jpg'), (30, 7, 'room{}_{}.jpg')],
)
def test_scenes_are_held_out_whole(scenes, frames, pattern):
    names = [pattern.format(scene, n) for scene in range(scenes) for n in range(frames)]
    held = np.reshape(one_stretch([*names, 'stray.jpg'])[:-1], (scenes, frames))
    assert (held == held[:, :1]).all() and 0.06 <= held.mean() <= 0.2


def test_added_files_move_few_frames():
    moved = []
    for count in range(300, 500, 10):
        names = [f'{2 * n}.jpg' for n in range(count)]
        more = [*names, '5.jpg', '101.jpg', f'{2 * count}.jpg']
        moved.append(np.not_equal(one_stretch(names), one_stretch(more)[:count]).sum())
    assert np.median(moved) == 0 and np.mean(moved) < 2


def test_a_copy_of_a_validation_photo_is_not_trained_on(tmp_path):
    for index in range(20):
        photo = np.full((50, 50, 3), 9, np.uint8)
        photo[0, 0] = 19 if index == 3 else index  # a bitmap stores this pixel last
        save_image(tmp_path / f'images/{index}.bmp', photo)
        save_image(tmp_path / f'depths/{index}.png', np.full((50, 50), 2000, np.uint16))
    train, val = (
        set(FolderDataset(tmp_path, unit='mm', split=split).sample_names())
        for split in ('train', 'val')
    )
    assert '19.bmp' in val and '3.bmp' not in train and len(train | val) == 19
