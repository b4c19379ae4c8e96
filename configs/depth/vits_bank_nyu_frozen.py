# The paper's decoder over a frozen encoder, with small whole frames and L1 on log depth.
_base_ = 'vits_bank_nyu.py'
model = dict(backbone=dict(frozen_stages=12), decode_head=dict(loss_decode=dict(log=True)))
size = 252
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size * 4 // 3), zoom=(1.0, 1.15)),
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
optim_wrapper = dict(optimizer=dict(lr=6e-4, weight_decay=0.05), clip_grad=dict(max_norm=1.0))
param_scheduler = [
    dict(type='LinearLR', start_factor=0.02, end=100, by_epoch=False),
    dict(type='PolyLR', power=0.9, by_epoch=False),
]
train_cfg = dict(max_iters=2000, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
