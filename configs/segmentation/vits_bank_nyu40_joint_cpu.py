# For two CPU cores, with the frames and the schedule of vits_bank_nyu_cpu.py.
_base_ = 'vits_bank_nyu40_joint.py'
model = dict(
    backbone=dict(frozen_stages=6, out_indices=(8, 9, 10, 11)), decode_head=dict(dropout_ratio=0.0)
)
train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
train_pipeline[3].update(shape=(210, 280), zoom=(1.0, 1.0))
test_pipeline[1].size = 210
train_dataloader = dict(num_workers=0, dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))
optim_wrapper = dict(optimizer=dict(lr=3e-4), clip_grad=dict(max_norm=1.0))
param_scheduler = [
    dict(type='LinearLR', start_factor=0.02, end=100, by_epoch=False),
    dict(type='PolyLR', power=0.9, by_epoch=False),
]
train_cfg = dict(max_iters=1500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
