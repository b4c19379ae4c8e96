# 40 classes, sized for one GPU: the CPU recipe at 518 pixels, with all blocks trained.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu40.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    backbone=dict(out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
)
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.005))))
train_cfg = dict(max_iters=8000)
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
