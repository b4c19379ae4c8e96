# Depth and classes, sized for one GPU: the CPU recipe at 518 pixels, with all blocks trained.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu40.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
size = _base_.size
model = dict(
    type='JointEncoderDecoder',
    backbone=dict(out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
    depth_head=dict(
        _base_.model.decode_head,
        output='metres',
        loss_decode=dict(type='DetailLoss', loss_weight=2.0),
    ),
)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='PackInputs'),
]
tta_model = tta_pipeline = None  # the host's test-time augmentation merges classes only
train_dataloader = dict(
    batch_size=8, num_workers=8, pin_memory=True, dataset=dict(pipeline=train_pipeline)
)
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.02))))
train_cfg = dict(max_iters=8000)
val_evaluator = test_evaluator = [
    dict(type='IoUMetric'),
    dict(type='StreamingDepthMetric', crop='eigen'),
]
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
