"""Training and testing. Importing registers the runner, its hooks and all that a config names."""

from mmbanks import datasets, evaluation, models
from mmbanks.engine import checkpoint_hook, optim, output_hooks, runner, saturation_hook
