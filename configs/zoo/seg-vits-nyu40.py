# The CPU recipe for classes, with a low-rank change in place of four whole blocks.
_base_ = '../segmentation/vits_bank_nyu40_cpu.py'
model = dict(backbone=dict(rank=128, first_changed=8))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(low_rank_=dict(lr_mult=0.04))))
train_cfg = dict(max_iters=1500, val_interval=1500)
