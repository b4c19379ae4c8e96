_base_ = 'paper.py'
train_cfg = dict(max_iters=500_000, val_interval=10_000)
