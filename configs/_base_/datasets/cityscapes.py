data_root = 'data/cityscapes'
size = 518  # of the training crops
_whole = 1022
_labels = dict(type='LoadAnnotations')
train_pipeline = [
    dict(type='LoadPhoto'),
    _labels,
    dict(type='RandomView', shape=(size, size), zoom=(1.0, 4.0)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=_whole),
    _labels,
    dict(type='PackInputs'),
]
tta_model = dict(type='SegTTAModel')
tta_pipeline = [
    dict(type='LoadPhoto'),
    dict(
        type='TestTimeAug',
        transforms=[
            [dict(type='ResizeForNetwork', size=_whole + change) for change in (-252, 0, 252)],
            [dict(type='RandomFlip', prob=0.0), dict(type='RandomFlip', prob=1.0)],
            [_labels],
            [dict(type='PackInputs')],
        ],
    ),
]
_data = dict(type='CityscapesDataset', data_root=data_root)
train_dataloader = dict(
    batch_size=4,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        _data,
        data_prefix=dict(img_path='leftImg8bit/train', seg_map_path='gtFine/train'),
        pipeline=train_pipeline,
    ),
)
# The test labels are not public, so both loaders read the validation set.
val_dataloader = test_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        _data,
        data_prefix=dict(img_path='leftImg8bit/val', seg_map_path='gtFine/val'),
        pipeline=test_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(type='IoUMetric', iou_metrics=['mIoU'])
