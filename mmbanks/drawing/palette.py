"""Colours for classes."""

import cv2
import numpy as np

_FIRST = 68, 119, 204
_LIGHTNESS = 85, 235  # of 255: each colour must show on a dark photo and on a bright one
_LEAST_CHROMA = 18  # greys stand for void, and in a mask they read as class numbers


def distinct_colours(count: int) -> list[list[int]]:
    """RGB colours, each as far as can be from all before it in CIELAB (Glasbey's method).

    A longer palette begins with the shorter one.
    """
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
    # The 8-bit conversion is exact, so every machine gets the same palette.
    lab = cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0].astype(int) - (0, 128, 128)
    usable = (lab[:, 0] >= _LIGHTNESS[0]) & (lab[:, 0] <= _LIGHTNESS[1])
    usable &= (lab[:, 1:] ** 2).sum(axis=1) >= _LEAST_CHROMA**2
    colours, lab = colours[usable], lab[usable] * (2, 3, 3)  # lightness counts most to the eye
    chosen = [int((colours == _FIRST).all(axis=1).argmax())]
    nearest = np.full(len(colours), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, ((lab - lab[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    return colours[chosen[:count]].tolist()
