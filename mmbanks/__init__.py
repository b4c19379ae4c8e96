"""Banks (arXiv 2501.14535) for MMSegmentation. Importing this package imports nothing heavy."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmbanks.engine.jobs import test, train
    from mmbanks.inference.export import export
    from mmbanks.inference.predictor import Predictor

__version__ = '0.1.0'
__all__ = ['export', 'load', 'test', 'train']

_LAZY = {'train': 'engine.jobs', 'test': 'engine.jobs', 'export': 'inference.export'}

# The hub's client reads these once, when it is imported, which the host may do at any time.
os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')
_LONGEST_WAIT = 2**31 // 1000  # seconds; with more, its HTTP library cannot open a connection
for _name in os.environ.keys() & {'HF_HUB_ETAG_TIMEOUT', 'HF_HUB_DOWNLOAD_TIMEOUT'}:
    if os.environ[_name].isdecimal() and int(os.environ[_name]) > _LONGEST_WAIT:
        os.environ[_name] = str(_LONGEST_WAIT)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_LAZY[name]}'), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


def load(
    model: str | os.PathLike[str] = 'depth-vits',
    *,
    size: int | None = None,
    device: str | None = None,
    precision: str = 'auto',
    runtime: str | None = None,
) -> Predictor:
    """A callable that turns a photo into a `Prediction`, and a list of photos into a list.

    Args:
        model: A zoo name, a checkpoint, an export, or Depth Anything by hub id or path.
        size: The short side of the network's input; by default the model's own.
        device: For PyTorch; by default a CUDA GPU if there is one.
        precision: 'auto', 'float32' or 'bfloat16'.
        runtime: For an export, 'onnxruntime' or 'openvino'; by default the second if installed.
    """
    from mmbanks.inference.predictor import load_predictor

    return load_predictor(model, size, device, precision, runtime)
