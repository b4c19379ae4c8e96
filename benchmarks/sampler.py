"""GuidedSampler against the same module on `grid_sample`, in one process, on the models' shapes."""

from collections.abc import Callable

import torch
from harness import print_table, take_turns

from mmbanks.allocator import keep_freed_memory
from mmbanks.nn.resampling import resample_by_grid, resize
from mmbanks.nn.sampler import OFFSET_SCALE, GuidedSampler

DEVICE = 'cuda' if torch.cuda.is_available() else 'cpu'
# (N, C, h, w), each doubled: ViT-S in training and at 518 pixels, then ViT-B and RepViT.
SHAPES = [
    (4, 64, 34, 44),
    (4, 64, 68, 88),
    (1, 64, 37, 37),
    (1, 64, 74, 74),
    (1, 64, 148, 148),
    (1, 128, 148, 148),
    (1, 256, 130, 130),
]


def median_times(steps: list[Callable[[], object]]) -> list[float]:
    wait = torch.cuda.synchronize if DEVICE == 'cuda' else torch.cpu.synchronize
    return take_turns([lambda step=step: (step(), wait()) for step in steps], rounds=15)


def measure(shape: tuple[int, ...]) -> list[str]:
    layout = dict(device=DEVICE, dtype=torch.bfloat16, memory_format=torch.channels_last)
    x, guide = (torch.randn(shape).to(**layout).requires_grad_() for _ in range(2))
    size = 2 * shape[2], 2 * shape[3]
    grad = torch.randn(*shape[:2], *size).to(**layout)
    sampler = GuidedSampler(shape[1]).to(DEVICE, torch.bfloat16)
    torch.nn.init.normal_(sampler.offset.weight, std=2 / shape[1] ** 0.5)  # half a pixel

    def plain() -> torch.Tensor:
        sampled = resample_by_grid(
            x, resize(sampler.offset(guide).float() * OFFSET_SCALE, size, False), False
        )
        return sampled.contiguous(memory_format=torch.channels_last)  # as the next layer needs

    versions = plain, lambda: sampler(x, guide, size)
    with torch.no_grad():
        forward = median_times(list(versions))
    both = median_times([lambda f=f: torch.autograd.grad(f(), (x, guide), grad) for f in versions])
    cells = (
        [f'{slow:.1f}', f'{fast:.1f}', f'{slow / fast:.1f}x'] for slow, fast in (forward, both)
    )
    return ['x'.join(map(str, shape)), *(cell for group in cells for cell in group)]


if __name__ == '__main__':
    keep_freed_memory()
    header = [
        'ms',
        'Plain',
        'Ours',
        'Gain',
        'Plain, with backward',
        'Ours, with backward',
        'Gain with it',
    ]
    print_table(header, [measure(shape) for shape in SHAPES])
