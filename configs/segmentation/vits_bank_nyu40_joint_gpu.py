# Depth and classes, sized for one GPU: the CPU recipe at 518 pixels, with all blocks trained.
_base_ = [
    '../_base_/models/vits_sharp_joint.py',
    '../_base_/datasets/nyu_both.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.01))))
train_cfg = dict(max_iters=8000)
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
