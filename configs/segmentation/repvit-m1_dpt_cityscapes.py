_base_ = 'repvit-m1_bank_cityscapes.py'
model = dict(
    neck=dict(feature_bank=False, sampling_bank=False),
    decode_head=dict(feature_bank=False, guided_up=False, guided_down=False),
)
