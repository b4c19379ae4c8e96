# Adds banks to Depth Anything V2 Small. At step 0 the output is that of the published model.
_base_ = 'vits_bank_nyu.py'
load_from = 'depth-anything/Depth-Anything-V2-Small-hf'
model = dict(
    backbone=dict(weights=None),
    neck=dict(align_corners=True),
    decode_head=dict(
        output='relative_inverse_depth',
        activation='relu',
        align_corners=True,
        output_conv=True,
        loss_decode=[
            dict(type='ScaleShiftInvariantLoss'),
            dict(type='GradientMatchingLoss', loss_weight=2.0),
        ],
    ),
)
size = _base_.size
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='ToRelativeInverseDepth'),
    dict(type='RandomView', shape=(size, size)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_evaluator = test_evaluator = dict(align='inverse')
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))))
train_cfg = dict(max_iters=10_000, val_interval=1000)
default_hooks = dict(checkpoint=dict(interval=1000))
