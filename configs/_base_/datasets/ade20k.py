data_root = 'data/ade/ADEChallengeData2016'
size = 518
_labels = dict(type='LoadAnnotations')
train_pipeline = [
    dict(type='LoadPhoto'),
    _labels,
    dict(type='RandomView', shape=(size, size), zoom=(0.5, 2.0)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    _labels,
    dict(type='PackInputs'),
]
tta_model = dict(type='SegTTAModel')
tta_pipeline = [
    dict(type='LoadPhoto'),
    dict(
        type='TestTimeAug',
        transforms=[
            [dict(type='ResizeForNetwork', size=side) for side in (size - 126, size, size + 126)],
            [dict(type='RandomFlip', prob=0.0), dict(type='RandomFlip', prob=1.0)],
            [_labels],
            [dict(type='PackInputs')],
        ],
    ),
]
_data = dict(type='ADE20KDataset', data_root=data_root)
train_dataloader = dict(
    batch_size=4,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        _data,
        data_prefix=dict(img_path='images/training', seg_map_path='annotations/training'),
        pipeline=train_pipeline,
    ),
)
# The test labels are not public, so both loaders read the validation set.
val_dataloader = test_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        _data,
        data_prefix=dict(img_path='images/validation', seg_map_path='annotations/validation'),
        pipeline=test_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(type='IoUMetric', iou_metrics=['mIoU'])
