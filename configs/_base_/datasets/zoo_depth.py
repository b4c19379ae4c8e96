# The sets that the zoo's depth models draw from, in views of many sizes and shapes.
# docs/zoo.md has the layout of the data root.
data_root = 'data'
size = 336
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='RandomSizeView', sizes=(196, 224, 252, 280, 336), turn=0.1, zoom=(1.0, 1.1)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadDepth'),
    dict(type='PackInputs'),
]
nyu = dict(type='NYUv2Dataset', data_root=f'{data_root}/nyu', split='train')
rendered = dict(
    type='FolderDataset',
    data_root=f'{data_root}/rendered',
    unit='relative_inverse_depth',
    split='all',
)
train_dataloader = dict(
    batch_size=1,  # each view has a shape of its own; the optimiser gathers four
    sampler=dict(type='MixtureSampler'),
    dataset=dict(type='MixedDataset', datasets=[nyu, rendered], pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(nyu, split='val', pipeline=test_pipeline),
)
test_dataloader = dict(val_dataloader, dataset=dict(val_dataloader['dataset'], split='test'))
val_evaluator = dict(type='StreamingDepthMetric', align='none', crop='eigen')
test_evaluator = val_evaluator
