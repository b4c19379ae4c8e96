_base_ = [
    '../_base_/models/vits.py',
    '../_base_/datasets/nyu40.py',
    '../_base_/schedules/segmentation.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor'),
    decode_head=dict(num_classes=40, loss_decode=dict(type='CrossEntropyLoss')),
)
