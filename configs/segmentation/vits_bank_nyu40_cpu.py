# 40 classes, in 20 minutes on two CPU cores.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu40.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
size = 336
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    backbone=dict(frozen_stages=8, out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
)
feature_cache = dict(views=4)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadClasses'),
    dict(type='RandomView', shape=(size * 3 // 4,) * 2, zoom=(1.0, 1.7)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadClasses'),
    dict(type='PackInputs'),
]
tta_pipeline = [
    dict(type='LoadPhoto'),
    dict(
        type='TestTimeAug',
        transforms=[
            [dict(type='ResizeForNetwork', size=side) for side in (size - 84, size, size + 84)],
            [dict(type='RandomFlip', prob=0.0), dict(type='RandomFlip', prob=1.0)],
            [dict(type='LoadClasses')],
            [dict(type='PackInputs')],
        ],
    ),
]
# Workers would only take the cores from the network.
train_dataloader = dict(num_workers=0, dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
