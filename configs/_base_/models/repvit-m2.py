_base_ = 'repvit-m1.py'
_levels = [80, 160, 320, 640]
model = dict(
    backbone=dict(arch='m2_3', weights='timm/repvit_m2_3.dist_450e_in1k'),
    neck=dict(in_channels=_levels),
    decode_head=dict(in_channels=_levels),
)
