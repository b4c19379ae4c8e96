# Metres indoors: the default model, whose last four blocks go on learning.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/zoo_metric.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
load_from = 'depth-vits'
model = dict(
    backbone=dict(frozen_stages=8, rank=32, first_changed=4),
    decode_head=dict(output='metres', loss_decode=dict(type='DetailLoss')),
)
feature_cache = dict(views=4)
size = 294
train_pipeline = [
    dict(step, shape=(size, size * 4 // 3)) if 'shape' in step else step
    for step in _base_.train_pipeline
]
test_pipeline = [dict(step, size=size) if 'size' in step else step for step in _base_.test_pipeline]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys=dict(low_rank_=dict(lr_mult=0.3)))
)
train_cfg = dict(max_iters=1500, val_interval=750)
