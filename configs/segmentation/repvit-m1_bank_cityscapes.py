_base_ = [
    '../_base_/models/repvit-m1.py',
    '../_base_/datasets/cityscapes.py',
    '../_base_/schedules/segmentation.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    decode_head=dict(num_classes=19, loss_decode=dict(type='CrossEntropyLoss')),
    test_cfg=dict(mode='slide', crop_size=(518, 518), stride=(345, 345)),
)
train_cfg = dict(max_iters=80_000, val_interval=8000)
