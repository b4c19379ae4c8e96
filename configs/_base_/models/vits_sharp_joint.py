# One encoder and one pair of banks feed a head for classes and a head for depth.
_base_ = 'vits_sharp.py'
model = dict(
    type='JointEncoderDecoder',
    backbone=dict(out_indices=(8, 9, 10, 11)),
    decode_head=dict(
        num_classes=40, loss_decode=dict(type='CrossEntropyLoss', avg_non_ignore=True)
    ),
    depth_head=dict(
        _base_.model.decode_head,
        output='metres',
        loss_decode=dict(type='DetailLoss', loss_weight=2.0),
    ),
)
