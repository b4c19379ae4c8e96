# One encoder and one pair of banks feed a segmentation head and a depth head.
_base_ = 'vits_bank_nyu40.py'
size = _base_.size
model = dict(
    type='JointEncoderDecoder',
    data_preprocessor=dict(type='DepthDataPreProcessor'),
    depth_head=dict(
        type='BankRefineHead',
        in_channels=_base_.model.decode_head.in_channels,
        channels=_base_.model.decode_head.channels,
        stride=_base_.model.decode_head.stride,
        output='metres',
        loss_decode=dict(type='MaskedL1Loss', log=True, loss_weight=2.0),
    ),
)
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadClasses'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size), zoom=(1.0, 1.15)),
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
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
val_evaluator = test_evaluator = [
    dict(type='IoUMetric'),
    dict(type='StreamingDepthMetric', crop='eigen'),
]
