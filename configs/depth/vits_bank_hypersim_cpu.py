# The CPU recipe on Hypersim. It also scores models trained with vits_bank_nyu_cpu.py.
_base_ = 'vits_bank_nyu_cpu.py'
data_root = 'data/hypersim'
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(type='HypersimDataset', data_root=data_root)
)
val_evaluator = test_evaluator = dict(crop=None, boundary=True)
