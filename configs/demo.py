# What `make demo` trains: depth and classes of generated rooms.
_base_ = [
    '_base_/models/vits_sharp_joint.py',
    '_base_/datasets/nyu_both.py',
    '_base_/schedules/muon.py',
    '_base_/default_runtime.py',
]
data_root = 'data/scenes'
size = 168
_classes = ['wall', 'floor', 'ceiling', 'table', 'cabinet', 'ball', 'picture']
model = dict(
    backbone=dict(frozen_stages=12, out_indices=(2, 5, 8, 11)),
    decode_head=dict(num_classes=len(_classes)),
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
_data = dict(type='FolderDataset', data_root=f'{data_root}/train', unit='mm', classes=_classes)
train_dataloader = dict(dataset=dict(_data, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(_data, pipeline=test_pipeline))
test_dataloader = dict(
    dataset=dict(_data, data_root=f'{data_root}/test', split='all', pipeline=test_pipeline),
)
val_evaluator = test_evaluator = [dict(type='IoUMetric'), dict(type='StreamingDepthMetric')]
train_cfg = dict(max_iters=600, val_interval=600)
default_hooks = dict(checkpoint=dict(interval=600))
