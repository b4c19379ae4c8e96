_base_ = [
    '../_base_/models/vits.py',
    '../_base_/datasets/ade20k.py',
    '../_base_/schedules/segmentation.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    decode_head=dict(num_classes=150, loss_decode=dict(type='CrossEntropyLoss')),
)
train_cfg = dict(max_iters=160_000, val_interval=8000)
