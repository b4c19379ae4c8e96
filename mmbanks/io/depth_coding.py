"""What the values of a depth file mean."""

import os
from collections.abc import Sequence

import numpy as np

from mmbanks.errors import InputError, check_choice
from mmbanks.io.depth_files import read_png16_record
from mmbanks.io.files import StrPath
from mmbanks.io.label_files import ARRAY_SUFFIXES, read_label_file
from mmbanks.kinds import DEPTH_KINDS, METRES

DEPTH_SUFFIXES = ('.png', '.tif', '.tiff', '.pgm', *ARRAY_SUFFIXES)

# The channels that hold one number's bytes, from the highest to the lowest.
_PACKINGS = {
    'packed_rgb': (0, 1, 2),
    'packed_bgr': (2, 1, 0),
    'packed_rg': (0, 1),
    'packed_gr': (1, 0),
}
ENCODINGS = ('rotated_bits', 'top_down', 'disparity', *_PACKINGS)
_TOP_16 = 65535


class DepthCoding:
    """How the depth files of one dataset store their values.

    Args:
        unit: Metres per stored step; for 'disparity', the metres at a stored value of 1.
        kind: METRES or RELATIVE.
        encoding: One or several of `ENCODINGS`, none of which a file reveals by itself.
        close_up: Whether the scenes may lie wholly within a metre.
    """

    def __init__(
        self,
        unit: float = 1.0,
        kind: str = METRES,
        encoding: str | Sequence[str] | None = None,
        close_up: bool = False,
    ) -> None:
        self.unit, self.kind, self.close_up = unit, kind, close_up
        self.encodings = [encoding] if isinstance(encoding, str) else list(encoding or ())
        for name in self.encodings:
            check_choice('encoding', name, ENCODINGS)

    def read(self, path: StrPath) -> np.ndarray:
        """(H, W) float32 of this `kind`; NaN where the file says that nothing was measured."""
        if not os.fspath(path).lower().endswith(DEPTH_SUFFIXES):
            raise InputError(f'{path}: depth must be one of {", ".join(DEPTH_SUFFIXES)}.')
        label = read_label_file(path, 'depth')
        if record := read_png16_record(path):  # our own files say what they hold, and their scale
            if record['kind'] != self.kind:
                held = record['kind'] if record['kind'] in DEPTH_KINDS else 'something else'
                raise InputError(f'{path} holds {held}, but the unit says {self.kind}.')
            return label.values.astype(np.float32) * record['scale']
        stored = label.values if label.colour_table is None else label.colour_table[label.values]
        if 'top_down' in self.encodings:
            stored = stored[::-1]
        values, holes = self._one_number_a_pixel(path, stored)
        is_disparity = 'disparity' in self.encodings
        if self.kind == METRES and not is_disparity:
            self._check_reach(path, values)
        if self.kind == METRES or is_disparity:  # relative depth is scaled to end at the top
            holes = holes | _saturated(values)
        if 'rotated_bits' in self.encodings:
            values = _rotate_bits(path, values)
        with np.errstate(all='ignore'):
            depth: np.ndarray = values.astype(np.float32, order='C')
            depth[holes] = np.nan
            if is_disparity:
                depth[~(np.isfinite(depth) & (depth > 0))] = np.nan
                depth = 1 / depth if self.kind == METRES else depth
            return depth * np.float32(self.unit)

    def _one_number_a_pixel(
        self, path: StrPath, stored: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) numbers, and where they are holes. No channel that carries data is dropped."""
        channels = list(np.moveaxis(np.atleast_3d(stored), 2, 0))
        holes = np.zeros(stored.shape[:2], bool)
        packing = next((name for name in self.encodings if name in _PACKINGS), None)
        if packing:
            order = _PACKINGS[packing]
            if stored.dtype != np.uint8 or len(channels) < len(order):
                raise InputError(f'{path} lacks the 8-bit channels of encoding={packing!r}.')
            values = np.zeros(holes.shape, np.uint32)
            for channel in order:
                values = values << 8 | channels[channel]
            holes |= values == 256 ** len(order) - 1
            rest = channels[len(order) :]
        else:
            values, *rest = channels
        if rest and len(channels) % 2 == 0 and _is_on_or_off(rest[-1]):
            alpha = rest.pop()
            holes |= (alpha == 0) & alpha.any()
        for other in rest:
            if np.ptp(other) if packing else not np.array_equal(values, other, equal_nan=True):
                raise InputError(
                    f'{path} is a colour picture, or has data in several channels. Use the raw '
                    f'depth file, or name its packing with encoding=: {", ".join(_PACKINGS)}.'
                )
        return values, holes

    def _check_reach(self, path: StrPath, values: np.ndarray) -> None:
        if values.dtype == np.uint8 and 255 * self.unit < 1 and not self.close_up and values.any():
            raise InputError(
                f'{path} has 8 bits, which in this unit reach only {255 * self.unit:.3g} m. Use '
                'the 16-bit file, or give as unit the metres of one step, such as 10 / 255. For '
                'close-ups, give a depth_range that ends within 1 m.'
            )


def _is_on_or_off(alpha: np.ndarray) -> bool:
    return bool(
        ((alpha == 0) | (alpha == alpha.max())).all() and alpha.max() in (0, 1, 255, _TOP_16)
    )


def _saturated(values: np.ndarray) -> np.ndarray | bool:
    """Sensors write their largest value for "no reading", and converters carry it over."""
    if float(np.fmax.reduce(values, axis=None)) == _TOP_16:
        return values == _TOP_16
    return values.dtype.kind in 'ui' and values == np.iinfo(values.dtype).max


def _rotate_bits(path: StrPath, values: np.ndarray) -> np.ndarray:
    """SUN RGB-D stores millimetres turned left by three of their 16 bits."""
    if values.dtype.kind not in 'ui' or values.dtype.itemsize < 2:
        raise InputError(f"{path} lacks the 16-bit values of encoding='rotated_bits'.")
    bits = values.astype(np.uint16)
    return bits >> 3 | bits << 13
