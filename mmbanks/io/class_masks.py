"""What the values of a class mask mean."""

from collections.abc import Sequence
from itertools import count as count_up
from itertools import islice
from typing import Any

import numpy as np
from PIL import ImageColor

from mmbanks.errors import InputError
from mmbanks.io.files import StrPath
from mmbanks.io.mask_values import Colour, MaskValues, read_mask_values
from mmbanks.kinds import VOID

MASK_SUFFIXES = ('.png', '.tif', '.tiff', '.bmp', '.gif', '.pgm', '.npy', '.jpg', '.jpeg')

Void = int | str | Sequence[Any] | None

_JPEG_NOISE = 40  # how far a channel may stray from its class's colour
_NEAR_WHITE = 224


class ClassCoding:
    """How the masks of one dataset store their classes.

    Args:
        count: The number of classes. They take the stored numbers from 0 up that are not void.
        palette: An RGB colour for each class. Where it is given, a mask's colours decide.
        void: Numbers and colours that mark unlabelled pixels, besides 255.
        binary: Black is class 0 and all else class 1.
    """

    def __init__(
        self,
        count: int,
        palette: Sequence[Sequence[int]] | None = None,
        void: Void = None,
        binary: bool = False,
    ) -> None:
        self.count, self.binary, self.has_palette = count, binary, bool(palette)
        self.void_numbers, void_colours = _parse_void(void, self.has_palette)
        self.numbers = list(islice((n for n in count_up() if n not in self.void_numbers), count))
        self._by_number: dict[Any, int] = dict.fromkeys([VOID, *self.void_numbers], VOID)
        self._by_number.update(zip(self.numbers, range(count), strict=True))
        self._by_colour = {tuple(colour): index for index, colour in enumerate(palette or ())}
        self._by_colour.update(dict.fromkeys(void_colours, VOID))
        self._first_seen: dict[Colour, tuple[StrPath, np.ndarray]] = {}

    def read(self, path: StrPath) -> np.ndarray:
        """(H, W) uint8 class numbers, 255 for void."""
        mask = read_mask_values(path, self.binary)
        if self.binary or (mask.lossy and self.count == 2 and not self.has_palette):
            classes = self._black_or_not(mask)
        elif mask.lossy:
            classes = self._by_nearest_colour(path, mask)
        else:
            classes = self._by_exact_colour(mask) or self._by_stored_number(path, mask)
        return np.array(classes, np.uint8)[mask.places]

    def _black_or_not(self, mask: MaskValues) -> list[int]:
        brightness = [max(colour) for colour in mask.colours]
        peak = max(brightness)
        # Many shades of near-white betray a JPEG that was saved again, or a smoothed edge.
        whites = {value for value in brightness if _NEAR_WHITE < value <= 255}
        if peak > 3 if mask.lossy else len(whites) > 3:
            return [int(value > peak / 2) for value in brightness]
        return [
            VOID if number in self.void_numbers or self._is_void(colour) else int(any(colour))
            for number, colour in zip(mask.numbers, mask.colours, strict=True)
        ]

    def _is_void(self, colour: Colour) -> bool:
        return self._by_colour.get(colour) == VOID

    def _by_nearest_colour(self, path: StrPath, mask: MaskValues) -> list[int]:
        """Blended pixels, which lie near no class's colour, become void."""
        colours = np.array(mask.colours)
        classes, nearest = np.full(len(colours), VOID), np.full(len(colours), _JPEG_NOISE)
        for colour, index in self._by_colour.items():
            distance = np.abs(colours - colour).max(axis=1)
            classes[distance < nearest] = index
            nearest = np.minimum(nearest, distance)
        if not self.has_palette or (nearest < _JPEG_NOISE)[mask.places].mean() < 0.8:
            raise InputError(
                f'{path} is a JPEG, which does not keep class numbers. Export the masks as PNG, or '
                'give palette= with all their colours, or binary_masks=True for black and white.'
            )
        return classes.tolist()

    def _by_exact_colour(self, mask: MaskValues) -> list[int] | None:
        """None unless the palette explains every pixel that has no void number."""
        if not self.has_palette or self._by_colour.keys().isdisjoint(mask.colours):
            return None
        classes = [
            self._by_colour.get(colour, VOID if self._by_number.get(number) == VOID else -1)
            for number, colour in zip(mask.numbers, mask.colours, strict=True)
        ]
        return None if -1 in classes else classes

    def _by_stored_number(self, path: StrPath, mask: MaskValues) -> list[int]:
        numbers = mask.numbers if mask.colour_table is None else self._table_numbers(path, mask)
        number_of = dict(zip(mask.colours, numbers, strict=True))
        labelled = {n for n, c in zip(numbers, mask.colours, strict=True) if not self._is_void(c)}
        if None in labelled:
            unknown = [colour for colour in mask.colours if colour not in self._by_colour]
            colour = min(unknown, key=lambda colour: number_of[colour] is not None)
            raise InputError(
                f'{path} holds the colour {list(colour)}, which is not in the palette. Give '
                f"palette= with each class's colour, or void=[{colour}] if it marks no class."
            )
        self._check_numbers(path, labelled)
        return [
            VOID if self._is_void(colour) else self._by_number[number]
            for number, colour in zip(numbers, mask.colours, strict=True)
        ]

    def _table_numbers(self, path: StrPath, mask: MaskValues) -> Sequence[Any]:
        """The class numbers of a palette-mode file; None where only its colours could tell."""
        table, greys = np.asarray(mask.colour_table), [colour[0] for colour in mask.colours]
        is_grey = (table == table[:, :1]).all() and not set(greys) <= {0, 255}
        if is_grey and set(greys) <= self._by_number.keys():
            return greys  # an optimiser has packed class numbers into a table
        if not self.has_palette:
            self._check_same_indices(path, table, mask)
        elif mask.colours != list(map(_voc_colour, mask.numbers)) and greys != mask.numbers:
            return [None] * len(greys)
        return mask.numbers

    def _check_numbers(self, path: StrPath, numbers: set[Any]) -> None:
        if wrong := sorted(numbers - self._by_number.keys()):
            void = sorted({*self.void_numbers, *wrong[:5]})
            from_one = wrong == [self.count] and not self.void_numbers
            raise InputError(
                f'{path} holds the value {wrong[0]}, but the {self.count} classes run from '
                f'{self.numbers[0]} to {self.numbers[-1]}. Add the missing class, or give '
                f'void={void if void[1:] else void[0]} if it marks unlabelled pixels'
                + (' (void=0 if the classes start at 1).' if from_one else '.')
            )
        if self.count == 2 and numbers == {0, VOID} and VOID not in self.void_numbers:
            raise InputError(
                f'{path} holds only 0 and 255. Give binary_masks=True if 255 is class 1, or '
                'void=255 if it marks unlabelled pixels.'
            )

    def _check_same_indices(self, path: StrPath, table: np.ndarray, mask: MaskValues) -> None:
        """Some programs number each file's colours anew, and then an index is no class."""
        for index, colour in zip(mask.numbers, mask.colours, strict=True):
            other, other_table = self._first_seen.setdefault(colour, (path, table))
            if tuple(other_table[index]) != colour:
                raise InputError(
                    f'{path} and {other} give the colour {list(colour)} different numbers. Give '
                    "palette= with each class's colour."
                )


def _voc_colour(index: Any) -> Colour:
    """Pascal VOC's colour table, with which most tools save class numbers."""
    return tuple(
        sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
        for channel in range(3)
    )


def _parse_void(void: Void, has_palette: bool) -> tuple[list[int], list[Colour]]:
    entries = [] if void is None else list(void) if isinstance(void, list | tuple) else [void]
    three_numbers = len(entries) == 3 and all(isinstance(entry, int) for entry in entries)
    if three_numbers and (has_palette or len(set(entries)) < 3):
        entries = [entries]
    numbers = [int(entry) for entry in entries if isinstance(entry, int | np.integer)]
    try:
        others = (entry for entry in entries if not isinstance(entry, int | np.integer))
        colours: list[Any] = [ImageColor.getrgb(c) if isinstance(c, str) else c for c in others]
        return numbers, [(int(red), int(green), int(blue)) for red, green, blue in colours]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"void must be a number, a colour such as '#000000', or a list of them, not {void!r}."
        ) from error
