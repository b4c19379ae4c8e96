# Table IV, row 3: the feature bank and guided upsampling, with the bank resized bilinearly.
_base_ = 'vits_bank_mixed.py'
model = dict(decode_head=dict(guided_down=False))
