# Table IV, row 2: the feature bank alone.
_base_ = 'vits_bank_mixed.py'
model = dict(neck=dict(sampling_bank=False), decode_head=dict(guided_up=False, guided_down=False))
