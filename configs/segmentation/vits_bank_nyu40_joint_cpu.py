# Depth and classes from one encoder and one pair of banks, on two CPU cores.
_base_ = [
    '../_base_/models/vits_sharp_joint.py',
    '../_base_/datasets/nyu_both.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
size = 252
model = dict(backbone=dict(frozen_stages=8))
feature_cache = dict(views=4)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size * 4 // 3)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='PackInputs'),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.025))))
train_cfg = dict(max_iters=1300, val_interval=650)
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
