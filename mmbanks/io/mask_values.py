"""A mask as its few distinct values, so that each is interpreted once and not for every pixel."""

from dataclasses import dataclass

import numpy as np

from mmbanks.errors import InputError
from mmbanks.io.files import StrPath
from mmbanks.io.label_files import read_label_file

Colour = tuple[int, ...]


@dataclass
class MaskValues:
    """The N distinct values of a mask.

    Attributes:
        places: (H, W) which of the N each pixel has.
        numbers: Each one's stored number; None for a colour that is not grey.
        colours: How each one looks, in RGB.
        colour_table, lossy: As in `StoredLabel`.
    """

    places: np.ndarray
    numbers: list[int | None]
    colours: list[Colour]
    colour_table: np.ndarray | None
    lossy: bool


def read_mask_values(path: StrPath, binary: bool) -> MaskValues:
    label = read_label_file(path, 'a class mask')
    values = _without_alpha(path, label.values, binary)
    if values.ndim == 3 and (values == values[..., :1]).all():
        values = values[..., 0]
    places, entries = _distinct(values)
    numbers = entries.tolist()
    if entries.ndim == 2:
        colours = [tuple(colour) for colour in numbers]
        numbers = [colour[0] if len(set(colour)) == 1 else None for colour in colours]
    elif label.colour_table is not None:
        colours = [tuple(colour) for colour in label.colour_table[entries].tolist()]
    else:
        colours = [(number * (255 if values.dtype == bool else 1),) * 3 for number in numbers]
    return MaskValues(places, numbers, colours, label.colour_table, label.lossy)


def _without_alpha(path: StrPath, values: np.ndarray, binary: bool) -> np.ndarray:
    if values.ndim == 2 or values.shape[2] == 3:
        return values
    colours, alpha = values[..., :-1], values[..., -1:]
    if alpha.min() == alpha.max():
        return colours
    clear = alpha <= alpha.max() / 2
    if binary:  # the object is painted on a clear layer, in any colour
        return ~clear & ((colours > 0).any(axis=2, keepdims=True) | ~colours.any())
    indices = _distinct(colours if colours.shape[2] == 3 else colours[..., 0])[0]
    if np.intersect1d(indices[clear[..., 0]], indices[~clear[..., 0]]).size:
        raise InputError(
            f'{path} marks pixels by transparency alone. Save it without an alpha channel, or '
            'give binary_masks=True if the opaque pixels are class 1.'
        )
    return colours


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) indices into the distinct values: (N,) numbers or (N, 3) colours."""
    if values.ndim == 3:
        shape = (1 << 16,) * 3
        indices, codes = _distinct(np.ravel_multi_index(np.moveaxis(values, 2, 0), shape))
        return indices, np.stack(np.unravel_index(codes, shape), axis=1)
    if values.dtype == np.uint8:  # the usual case, without sorting
        present = np.bincount(values.ravel(), minlength=256) > 0
        return (present.cumsum() - 1).astype(np.uint8)[values], np.flatnonzero(present)
    entries = np.unique(values)
    return np.searchsorted(entries, values), entries.astype(np.result_type(entries, np.int64))
