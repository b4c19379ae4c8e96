"""Class masks on disk."""

from collections.abc import Sequence

import numpy as np

from mmbanks.errors import InputError, reading
from mmbanks.io.photos import open_image
from mmbanks.kinds import VOID

MASK_SUFFIXES = ('.png', '.tif', '.tiff', '.bmp')


def read_class_mask(path: str, count: int, palette: Sequence[Sequence[int]] | None) -> np.ndarray:
    """(H, W) uint8 from class numbers (grey or palette mode) or from the colours of `palette`."""
    with reading(path, 'the class mask'), open_image(path) as image:
        mask = np.asarray(image).astype(np.int32)
    if mask.ndim == 3:
        mask = _from_colours(path, mask[..., :3] if mask.shape[2] > 2 else mask[..., :1], palette)
    wrong = (mask < 0) | ((mask >= count) & (mask != VOID))
    if wrong.any():
        raise InputError(
            f'{path} holds the class {mask[wrong][0]}, but classes run from 0 to {count - 1}, '
            f'with {VOID} for void.'
        )
    if count == 2 and (mask == VOID).any() and (mask == 0).any() and not (mask == 1).any():
        raise InputError(
            f'{path} holds only 0 and 255, where 255 could be class 1 or void. If it is class 1, '
            'set binary_masks=True on the dataset.'
        )
    return mask.astype(np.uint8)


def read_binary_mask(path: str) -> np.ndarray:
    """(H, W) uint8: 0 where the picture is black, 1 elsewhere."""
    with reading(path, 'the class mask'), open_image(path) as image:
        return np.asarray(image.convert('RGB')).max(axis=2).clip(max=1)


def _from_colours(
    path: str, mask: np.ndarray, palette: Sequence[Sequence[int]] | None
) -> np.ndarray:
    classes = np.full(mask.shape[:2], -1)
    for index, colour in enumerate(palette or ()):
        classes[(mask == colour).all(axis=2)] = index
    if (classes >= 0).all():
        return classes
    if (mask == mask[..., :1]).all():  # class numbers, saved with three channels
        return mask[..., 0]
    raise InputError(
        f'{path} holds the colour {mask[classes < 0][0].tolist()}, which is not in the '
        "dataset's palette. Add it there, or save the mask as class numbers."
    )
