# What `make demo` trains: depth and classes of generated rooms.
_base_ = 'segmentation/vits_bank_nyu40_joint_cpu.py'
data_root = 'data/scenes'
_classes = ['wall', 'floor', 'ceiling', 'table', 'cabinet', 'ball', 'picture']
model = dict(
    backbone=dict(frozen_stages=12),
    decode_head=dict(num_classes=len(_classes), loss_decode=dict(avg_non_ignore=True)),
)
train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
train_pipeline[3].shape = (126, 168)
test_pipeline[1].size = 126
_data = dict(type='FolderDataset', data_root=f'{data_root}/train', unit='mm', classes=_classes)
train_dataloader = dict(dataset=dict(_data, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(_data, pipeline=test_pipeline))
test_dataloader = dict(
    dataset=dict(_data, data_root=f'{data_root}/test', split='all', pipeline=test_pipeline)
)
val_evaluator = test_evaluator = [dict(type='IoUMetric'), dict(type='StreamingDepthMetric')]
optim_wrapper = dict(optimizer=dict(lr=6e-4))
param_scheduler = [dict(type='PolyLR', power=0.9, by_epoch=False)]
train_cfg = dict(max_iters=300, val_interval=300)
