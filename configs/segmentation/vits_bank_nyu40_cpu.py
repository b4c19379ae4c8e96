# For two CPU cores, and the zoo: a frozen encoder tapped at its last four blocks, and small crops.
_base_ = 'vits_bank_nyu40.py'
model = dict(
    backbone=dict(frozen_stages=12, out_indices=(8, 9, 10, 11)), decode_head=dict(dropout_ratio=0.0)
)
train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
train_pipeline[2].update(shape=(252, 252), zoom=(1.0, 1.7))
test_pipeline[1].size = 336
tta_pipeline = _base_.tta_pipeline
tta_pipeline[1].transforms[0] = [
    dict(type='ResizeForNetwork', size=size) for size in (252, 336, 420)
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
