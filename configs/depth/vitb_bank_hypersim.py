_base_ = [
    '../_base_/models/vitb.py',
    '../_base_/datasets/hypersim.py',
    '../_base_/schedules/paper_500k.py',
    '../_base_/default_runtime.py',
]
model = dict(decode_head=dict(output='metres', loss_decode=dict(type='MaskedL1Loss')))
