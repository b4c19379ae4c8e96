# Your own photos and depth: copy this file, state the unit, and pass --data-root.
_base_ = 'vits_bank_nyu.py'
data_root = 'data/folder'
_data = dict(type='FolderDataset', data_root=data_root, images='images', depths='depths', unit=None)
train_dataloader = dict(dataset=_data)
val_dataloader = dict(dataset=_data)
test_dataloader = dict(dataset=dict(_data, split='val'))  # or other folders, with split='all'
val_evaluator = test_evaluator = dict(crop=None)
