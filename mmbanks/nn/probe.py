"""Looks at the gates and offsets of a running network."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from torch import Tensor, nn

from mmbanks.nn.decoder import FeatureGate
from mmbanks.nn.photo_stage import PhotoSampler
from mmbanks.nn.resampling import share_outside
from mmbanks.nn.sampler import GuidedSampler

_NEAR_LIMIT = 0.95  # from here on, tanh passes less than a tenth of the gradient


@dataclass
class Recording:
    """The last forward pass, by module name and in running order.

    Attributes:
        gates: (N, C, h, w) factors; 1 leaves a feature as it is.
        offsets: (N, 2G, H, W) moves in input pixels: x for each group, then y.
        input_sizes: (h, w) of what each sampler read.
        saturated: For each gate and sampler, the share of its values that have stopped learning:
            those at their bound, shut gates, and unbounded samples that fall outside the map.
    """

    gates: dict[str, Tensor] = field(default_factory=dict)
    offsets: dict[str, Tensor] = field(default_factory=dict)
    input_sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    saturated: dict[str, float] = field(default_factory=dict)

    def _note_gate(self, name: str, squash: nn.Module, _: tuple, factors: Tensor) -> None:
        self.gates[name] = factors = factors.detach().float()
        if squash.limit is None:
            stuck = factors.abs() < 1 - _NEAR_LIMIT
        else:
            stuck = (factors - 1).abs() > _NEAR_LIMIT * squash.limit
        self.saturated[name] = float(stuck.float().mean())

    def _note_input(self, name: str, _: nn.Module, inputs: tuple) -> None:
        self.input_sizes[name] = tuple(inputs[0].shape[2:])

    def _note_offsets(self, name: str, bound: nn.Module, _: tuple, offsets: Tensor) -> None:
        self.offsets[name] = offsets = offsets.detach()
        if bound.limit is None:
            self.saturated[name] = share_outside(offsets, self.input_sizes[name])
        else:
            self.saturated[name] = float((offsets.abs() > _NEAR_LIMIT * bound.limit).float().mean())


@contextmanager
def recording(model: nn.Module) -> Iterator[Recording]:
    """Record the gates and offsets of every forward pass of `model` within the block."""
    record = Recording()
    with ExitStack() as hooks:
        for name, part in model.named_modules():
            if isinstance(part, FeatureGate):
                note = partial(record._note_gate, name)
                hooks.enter_context(part.squash.register_forward_hook(note))
            elif isinstance(part, GuidedSampler | PhotoSampler):
                note = partial(record._note_input, name)
                hooks.enter_context(part.register_forward_pre_hook(note))
                note = partial(record._note_offsets, name)
                hooks.enter_context(part.bound.register_forward_hook(note))
        yield record
