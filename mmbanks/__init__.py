"""Banks (arXiv 2501.14535) for MMSegmentation. Importing this package imports nothing heavy."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmbanks.inference.predictor import Predictor

__version__ = '0.1.0'


def load(
    model: str | PathLike[str] = 'depth-vits-nyu',
    *,
    size: int | None = None,
    device: str | None = None,
    precision: str = 'auto',
    runtime: str | None = None,
) -> 'Predictor':
    """A callable that turns a photo's path or RGB array into a `Prediction`.

    Args:
        model: A zoo name, a checkpoint, an export, or Depth Anything V2 by hub id or path.
        size: The short side of the network's input; by default the model's own.
        device: For PyTorch; by default a CUDA GPU if there is one.
        precision: 'auto', 'float32' or 'bfloat16'.
        runtime: For an export, 'onnxruntime' or 'openvino'; by default the second if installed.
    """
    from mmbanks.inference.predictor import load_predictor

    return load_predictor(model, size, device, precision, runtime)
