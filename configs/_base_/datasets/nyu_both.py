# NYU with its depth and its 40 classes.
_base_ = 'nyu40.py'
size = _base_.size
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
