import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, mmbanks_command, relative_error, save_image

import mmbanks
from mmbanks.datasets.pseudo_labels import PseudoLabelDataset
from mmbanks.io import label_store
from mmbanks.io.depth_files import read_png16
from mmbanks.io.files import find_files
from mmbanks.io.photos import read_photo

STORED = ROOT / 'tests' / 'stored' / 'format-1'


def test_labels_shard_resume_and_load(depth_run, joint_run, data, tmp_path, capsys):
    photos, out = data / 'folder/images', tmp_path / 'labels'
    label = ['label', photos, '-o', out, '--precision', 'float32', '--teacher']
    mmbanks_command(*label, depth_run[1], '--shard', '1/2')
    assert find_files(out, ['.png']) == ['room_0001.png.png', 'room_0003.png.png']
    mmbanks_command(*label, shutil.copy(depth_run[1], tmp_path / 'moved.pth'))
    assert 'Labelled 2 photo(s)' in capsys.readouterr().out.splitlines()[-1]
    labels = PseudoLabelDataset(tmp_path, photos, 'labels', split='all')
    metres = mmbanks.load(depth_run[1], precision='float32')(photos / 'room_0002.png').depth
    assert len(labels) == 4
    assert relative_error(labels.read_depth(labels.get_data_info(2)), 1 / metres) < 1e-4
    swapped = labels.get_data_info(2) | dict(img_path=photos / 'room_0001.png')
    with pytest.raises(ValueError, match='has changed since it was labelled'):
        labels.read_depth(swapped)
    with pytest.raises(SystemExit, match='must not be mixed'):
        mmbanks_command(*label, joint_run[1])
    with pytest.raises(SystemExit, match='must lie outside'):
        mmbanks_command('label', photos, '-o', photos / 'labels')


def test_only_one_of_several_teachers_gets_a_folder(tmp_path):
    records = [
        dict(teacher='a', sha256=str(n), size=None, teacher_output='metres') for n in range(6)
    ]
    with ThreadPoolExecutor(6) as pool:
        claims = [pool.submit(label_store.claim, tmp_path, record) for record in records]
    winners = [record for record, c in zip(records, claims, strict=True) if not c.exception()]
    assert winners == [label_store.read_manifest(tmp_path)]


def test_a_label_follows_its_photo_from_format_1_on(tmp_path, capsys):
    out, teacher = (
        shutil.copytree(STORED / 'labels', tmp_path / 'out'),
        STORED / 'model.safetensors',
    )
    original, predictor = (
        read_photo(STORED / 'photos/room.png'),
        mmbanks.load(teacher, precision='float32'),
    )
    # The first change meets a label that records no photo, and the second one that does.
    for pixels, count in (original, 0), (original[::-1], 1), (original[::-1], 0), (original, 1):
        photo = save_image(tmp_path / 'photos/room.png', pixels)
        os.utime(photo, (0, 0))
        options = '-o', out, '--teacher', teacher, '--precision', 'float32'
        mmbanks_command('label', photo.parent, *options)
        assert f'Labelled {count} photo' in capsys.readouterr().out
        expected = 1 / predictor(pixels).depth
        assert relative_error(read_png16(out / 'room.png.png')[0], expected) < 1e-4
