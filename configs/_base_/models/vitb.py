_base_ = 'vits.py'
_pyramid = [96, 192, 384, 768]
_width = 128
model = dict(
    backbone=dict(arch='base', weights='facebook/dinov2-base'),
    neck=dict(in_channels=[768] * 4, pyramid_channels=_pyramid, bank_channels=_width),
    decode_head=dict(in_channels=_pyramid, channels=_width),
)
