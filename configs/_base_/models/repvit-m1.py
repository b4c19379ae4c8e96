_levels = [64, 128, 256, 512]
_width = 256
model = dict(
    type='DepthEncoderDecoder',
    data_preprocessor=dict(
        type='DepthDataPreProcessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        size_divisor=1,
    ),
    backbone=dict(type='RepViT', arch='m1_1', weights='timm/repvit_m1_1.dist_450e_in1k'),
    neck=dict(type='BankNeck', in_channels=_levels, bank_channels=_width),
    decode_head=dict(type='BankRefineHead', in_channels=_levels, channels=_width),
    test_cfg=dict(mode='whole'),
)
