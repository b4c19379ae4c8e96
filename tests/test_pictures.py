from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from helpers import mmbanks_command, save_image
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample
from PIL import Image
from scipy.spatial.distance import pdist

import mmbanks
from mmbanks.drawing.palette import distinct_colours
from mmbanks.drawing.pictures import class_comparison_picture
from mmbanks.engine.output_hooks import SaveDepthHook
from mmbanks.io.files import find_files


@pytest.mark.parametrize('count, distance', [(11, 35), (40, 17), (255, 5)])
def test_class_colours_can_be_told_apart(count, distance):
    colours = distinct_colours(count)
    lab = cv2.cvtColor(np.float32([colours]) / 255, cv2.COLOR_RGB2Lab)[0]
    assert pdist(lab).min() > distance and colours[:5] == distinct_colours(5)


def test_class_panels_show_where_the_prediction_is_wrong():
    prediction, truth = np.zeros((2, 200, 300), int)
    prediction[100:], truth[150:], truth[:, 250:] = 1, 1, 255
    photo, palette = np.zeros((200, 300, 3), np.uint8), [(0, 200, 0), (0, 0, 200)]
    picture = class_comparison_picture(photo, prediction, truth, ['a', 'b'], palette)
    _, predicted, true, error = np.hsplit(picture, 4)
    assert (predicted[120, 200].argmax(), true[120, 200].argmax()) == (2, 1)
    is_red = error[..., 0] > 4 * error[..., 1].astype(int)
    assert np.array_equal(is_red[60:], ((prediction != truth) & (truth < 255))[60:])


def test_a_joint_model_gets_four_panels_for_each_task(joint_run, tmp_path):
    mmbanks.test(*joint_run, work_dir=tmp_path, show_dir=tmp_path / 'show')
    for task in ('classes', 'depth'):
        sizes = [Image.open(path).size for path in tmp_path.rglob(f'{task}_*.png')]
        assert sizes == [(4 * 640, 480)] * 3


@pytest.mark.parametrize(
    'photos, masks',
    [
        (['x/a.jpg', 'y/b.jpg'], ['a.png', 'b.png']),
        (['x/a.jpg', 'y/a.jpg'], ['x/a.png', 'y/a.png']),
        (['x/a.jpg', 'x/a.png'], ['a.jpg.png', 'a.png.png']),
        (['all.mat', 'all.mat'], ['test/x/0.png', 'test/x/1.png']),
    ],
)
def test_every_tested_frame_gets_its_own_mask(photos, masks, tmp_path):
    class Photos(list):
        def get_data_info(self, index):
            return dict(img_path=self[index])

    samples = [
        SegDataSample(
            metainfo=dict(img_path=photo, sample_name=f'C:\\x\\{index}'),
            pred_sem_seg=PixelData(data=torch.full((1, 2, 3), index)),
        )
        for index, photo in enumerate(photos)
    ]
    runner = SimpleNamespace(test_dataloader=SimpleNamespace(dataset=Photos(photos)))
    SaveDepthHook(tmp_path).after_test_iter(runner, 0, outputs=samples)
    assert find_files(tmp_path, ['.png']) == masks
    assert [np.asarray(Image.open(tmp_path / name)).mean() for name in masks] == [0, 1]


def test_the_banks_are_shown_in_the_photos_pixels(depth_run, tmp_path):
    predictor = mmbanks.load(depth_run[1], precision='float32')
    block = predictor.runtime.network.model.decode_head.decoder.blocks[0]
    for conv in (block.gate.conv, block.upsampler.up.offset):
        conv.weight.data.zero_()
        conv.bias.data.zero_()
    block.upsampler.up.offset.bias.data[:4] = 1  # a quarter of a pixel to the right
    photo = np.random.randint(0, 256, (112, 168, 3), np.uint8)
    gates, offsets, *_ = predictor.runtime.bank_rows(predictor.prepare(photo), photo.shape)
    assert list(gates.panels) == list(offsets.panels) == [f'Block {n}' for n in range(1, 5)]
    assert (gates.panels['Block 1'] == 1).all()
    x, y = offsets.panels['Block 1']
    moved = float(block.upsampler.up.bound(torch.tensor(0.25)))
    np.testing.assert_allclose(x, moved * 168 / gates.panels['Block 1'].shape[-1], rtol=1e-5)
    assert not y.any()
    path = save_image(tmp_path / 'a.png', photo)
    mmbanks_command('predict', path, '-o', tmp_path, '--model', depth_run[1], '--save', 'banks')
    assert Image.open(tmp_path / 'a.png.banks.jpg').width > 1000
