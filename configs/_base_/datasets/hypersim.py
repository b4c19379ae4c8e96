_base_ = 'nyu.py'  # for its pipelines and loaders
data_root = 'data/hypersim'
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(type='HypersimDataset', data_root=data_root)
)
val_evaluator = test_evaluator = dict(crop=None, boundary=True)
