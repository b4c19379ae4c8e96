# A student of pseudo-labelled NYU frames and rendered Hypersim frames, scored on NYU's real depth.
# First: mmbanks label data/nyu/images/train -o data/labels/nyu/train --teacher TEACHER
_base_ = 'vits_bank_nyu_cpu.py'
data_root = 'data'
model = dict(decode_head=dict(output='relative_inverse_depth'))
train_dataloader = dict(
    sampler=dict(type='MixtureSampler'),
    dataset=dict(
        _delete_=True,
        type='MixedDataset',
        datasets=[
            dict(
                type='PseudoLabelDataset',
                data_root=data_root,
                images='nyu/images/train',
                labels='labels/nyu/train',
            ),
            dict(type='HypersimDataset', data_root=f'{data_root}/hypersim'),
        ],
        weights=[0.9, 0.1],
        pipeline=_base_.train_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(align='inverse')
train_cfg = dict(max_iters=300, val_interval=300)
