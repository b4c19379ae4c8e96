# The recipe of seg-vits-nyu40: a frozen encoder tapped at its last four blocks, and small crops.
_base_ = [
    '../_base_/models/vits.py',
    '../_base_/datasets/nyu40_small.py',
    '../_base_/schedules/segmentation.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    backbone=dict(frozen_stages=12, out_indices=(8, 9, 10, 11)),
    decode_head=dict(num_classes=40, dropout_ratio=0.0, loss_decode=dict(type='CrossEntropyLoss')),
)
optim_wrapper = dict(
    optimizer=dict(lr=8e-4, weight_decay=0.05), clip_grad=dict(max_norm=1.0), paramwise_cfg=None
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.02, end=100, by_epoch=False),
    dict(type='PolyLR', power=0.9, by_epoch=False),
]
train_cfg = dict(max_iters=1500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
