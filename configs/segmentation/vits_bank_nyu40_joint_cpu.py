# Depth and classes from one encoder and one pair of banks, on two CPU cores.
_base_ = [
    '../_base_/models/vits_sharp.py',
    '../_base_/datasets/nyu40.py',
    '../_base_/schedules/muon.py',
    '../_base_/default_runtime.py',
]
size = 252
model = dict(
    type='JointEncoderDecoder',
    backbone=dict(frozen_stages=8, out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
    depth_head=dict(
        _base_.model.decode_head,
        output='metres',
        loss_decode=dict(type='DetailLoss', loss_weight=2.0),
    ),
)
feature_cache = dict(views=2)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size * 4 // 3)),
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
# Workers would only take the cores from the network.
train_dataloader = dict(num_workers=0, dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))
val_evaluator = test_evaluator = [
    dict(type='IoUMetric'),
    dict(type='StreamingDepthMetric', crop='eigen'),
]
default_hooks = dict(checkpoint=dict(save_best='mIoU'))
