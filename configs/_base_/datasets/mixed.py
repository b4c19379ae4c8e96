# Every set is trained and scored on pseudo-labels; docs/paper.md has the commands that make them.
data_root = 'data'
size = 518
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='ToRelativeInverseDepth'),
    dict(type='RandomView', shape=(size, size)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadDepth'),
    dict(type='ToRelativeInverseDepth'),
    dict(type='PackInputs'),
]
_set = dict(type='PseudoLabelDataset', data_root=data_root, split='all')
_nyu_train = dict(_set, name='nyu', images='nyu/images/train', labels='labels/nyu/train')
train_dataloader = dict(
    batch_size=4,
    sampler=dict(type='MixtureSampler'),
    dataset=dict(
        type='MixedDataset',
        datasets=[
            dict(
                _set,
                name='open_images',
                images='open_images/train',
                labels='labels/open_images/train',
            ),
            dict(_set, name='mannequin', images='mannequin/train', labels='labels/mannequin/train'),
            dict(_nyu_train, split='train'),
            dict(_set, name='irs', images='irs', labels='labels/irs/train'),
        ],
        weights=None,  # in proportion to their sizes
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(_nyu_train, split='val', pipeline=test_pipeline),
)
_tests = [
    dict(_set, name='nyu', images='nyu/images/test', labels='labels/nyu/test'),
    dict(_set, name='mannequin', images='mannequin/test', labels='labels/mannequin/test'),
    dict(_set, name='irs', images='irs', labels='labels/irs/test'),
]
test_dataloader = dict(
    val_dataloader, dataset=dict(type='MixedDataset', datasets=_tests, pipeline=test_pipeline)
)
val_evaluator = dict(type='StreamingDepthMetric', align='none')
test_evaluator = [
    dict(val_evaluator, dataset='nyu'),
    dict(val_evaluator, dataset='mannequin'),
    dict(val_evaluator, dataset='irs'),
]
