# Sharp depth in metres, sized for one GPU: the CPU recipe at 518 pixels, with all blocks trained.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
model = dict(
    decode_head=dict(output='metres', loss_decode=dict(type='DetailLoss')),
)
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.02))))
train_cfg = dict(max_iters=8000)
