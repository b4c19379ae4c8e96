_pyramid = [48, 96, 192, 384]
_width = 64
model = dict(
    type='DepthEncoderDecoder',
    data_preprocessor=dict(
        type='DepthDataPreProcessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        size_divisor=1,
    ),
    backbone=dict(type='DINOv2', arch='small', weights='facebook/dinov2-small'),
    neck=dict(
        type='BankNeck', in_channels=[384] * 4, pyramid_channels=_pyramid, bank_channels=_width
    ),
    decode_head=dict(type='BankRefineHead', in_channels=_pyramid, channels=_width, stride=3.5),
    test_cfg=dict(mode='whole'),
)
