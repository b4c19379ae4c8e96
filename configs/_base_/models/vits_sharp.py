# Beyond the paper: the light decoder, the photo stage, and gates and offsets that are bounded.
_base_ = 'vits.py'
_pyramid = [48, 64, 96, 128]
model = dict(
    backbone=dict(with_photo=True),
    neck=dict(pyramid_channels=_pyramid, photo_stage=True),
    decode_head=dict(
        in_channels=_pyramid,
        light=True,
        photo_stage=True,
        gate='bounded',
        guided_down=False,
        max_offset=0.75,
        dropout_ratio=0.0,
    ),
)
