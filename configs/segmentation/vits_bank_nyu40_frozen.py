# The recipe of seg-vits-nyu40: a frozen encoder tapped at its last four blocks, and small crops.
_base_ = 'vits_bank_nyu40.py'
model = dict(
    backbone=dict(frozen_stages=12, out_indices=(8, 9, 10, 11)), decode_head=dict(dropout_ratio=0.0)
)
size = 336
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
optim_wrapper = dict(
    optimizer=dict(lr=8e-4, weight_decay=0.05), clip_grad=dict(max_norm=1.0), paramwise_cfg=None
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.02, end=100, by_epoch=False),
    dict(type='PolyLR', power=0.9, by_epoch=False),
]
train_cfg = dict(max_iters=1500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
