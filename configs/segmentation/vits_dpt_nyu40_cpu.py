_base_ = 'vits_bank_nyu40_cpu.py'
model = dict(
    neck=dict(feature_bank=False, sampling_bank=False),
    decode_head=dict(feature_bank=False, guided_up=False, guided_down=False),
)
