# 40 classes, sized for two CPU cores with bfloat16 instructions.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu40_small.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    backbone=dict(frozen_stages=8, out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
)
feature_cache = dict(views=4)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.0125))))
train_cfg = dict(max_iters=1300, val_interval=650)
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
