# Sharp depth in metres, sized for two CPU cores with bfloat16 instructions.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
size = 252
model = dict(
    backbone=dict(frozen_stages=8),
    decode_head=dict(output='metres', loss_decode=dict(type='DetailLoss')),
)
feature_cache = dict(views=4)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size * 4 // 3)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadDepth'),
    dict(type='PackInputs'),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
train_cfg = dict(max_iters=1300, val_interval=650)
