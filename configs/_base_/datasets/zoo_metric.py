# NYU's whole frames at one size, which teach scale best, and some rendered views for their edges.
_base_ = 'zoo_depth.py'
size = 252
train_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='LoadDepth'),
    dict(type='RandomView', shape=(size, size * 4 // 3)),
    dict(type='RandomLighting'),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadPhoto'),
    dict(type='ResizeForNetwork', size=size),
    dict(type='LoadDepth'),
    dict(type='PackInputs'),
]
_rendered = dict(type='FixedViews', dataset=dict(_base_.rendered, indices=300), views=1)
train_dataloader = dict(
    batch_size=4,
    dataset=dict(datasets=[_base_.nyu, _rendered], weights=[0.85, 0.15], pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
