_base_ = 'vitb_bank_hypersim.py'
model = dict(
    neck=dict(feature_bank=False, sampling_bank=False),
    decode_head=dict(feature_bank=False, guided_up=False, guided_down=False),
)
