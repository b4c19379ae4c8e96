# The paper states the learning rate; the optimiser, decay and length are our choices.
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='AdamW', lr=5e-5, weight_decay=0.01),
    accumulative_counts=1,
)
param_scheduler = [dict(type='PolyLR', power=0.9, by_epoch=False)]  # ends with max_iters
train_cfg = dict(type='IterBasedTrainLoop', max_iters=40_000, val_interval=2000)
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
default_hooks = dict(
    logger=dict(type='LoggerHook', interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type='SafeCheckpointHook', interval=2000, save_best='d1'),
    saturation=dict(type='SaturationHook'),
    visualization=dict(type='PictureHook'),
)
