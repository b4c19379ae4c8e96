# Metres indoors: the teacher, with a low-rank change to its last four blocks.
_base_ = [
    '../_base_/models/vitl_sharp.py',
    '../_base_/datasets/zoo_metric.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
load_from = 'depth-vitl'
model = dict(
    backbone=dict(frozen_stages=20, rank=32, first_changed=20),
    decode_head=dict(output='metres', loss_decode=dict(type='DetailLoss')),
)
feature_cache = dict(views=2)
optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys=dict(low_rank_=dict(lr_mult=0.25)))
)
train_cfg = dict(max_iters=800, val_interval=800)
