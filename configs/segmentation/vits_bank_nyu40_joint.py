# One encoder and one pair of banks feed a segmentation head and a depth head.
_base_ = [
    '../_base_/models/vits.py',
    '../_base_/datasets/nyu_both.py',
    '../_base_/schedules/segmentation.py',
    '../_base_/default_runtime.py',
]
model = dict(
    type='JointEncoderDecoder',
    decode_head=dict(num_classes=40, loss_decode=dict(type='CrossEntropyLoss')),
    depth_head=dict(
        type='BankRefineHead',
        in_channels=_base_.model.decode_head.in_channels,
        channels=_base_.model.decode_head.channels,
        stride=_base_.model.decode_head.stride,
        output='metres',
        loss_decode=dict(type='MaskedL1Loss', log=True, loss_weight=2.0),
    ),
)
