custom_imports = dict(imports=['mmbanks.plugin'], allow_failed_imports=False)
default_scope = 'mmseg'
runner_type = 'BankRunner'
precision = 'auto'  # or 'float32' or 'bfloat16'
randomness = dict(seed=0)
env_cfg = dict(cudnn_benchmark=True, dist_cfg=dict(backend='nccl'))
# For TensorBoard, add dict(type='TensorboardVisBackend').
visualizer = dict(
    type='SegLocalVisualizer', name='visualizer', vis_backends=[dict(type='LocalVisBackend')]
)
log_processor = dict(by_epoch=False, window_size=50)
load_from = None
resume = False
