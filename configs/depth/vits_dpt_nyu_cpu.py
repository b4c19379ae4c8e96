# The same recipe with neither banks nor the photo stage.
_base_ = 'vits_bank_nyu_cpu.py'
model = dict(
    neck=dict(feature_bank=False, sampling_bank=False, photo_stage=False),
    decode_head=dict(feature_bank=False, guided_up=False, guided_down=False, photo_stage=False),
)
