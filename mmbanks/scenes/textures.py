"""Square uint8 RGB textures that repeat without a seam, and fast look-ups in them."""

from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 256
_LEVELS = 8
_ATLAS_COLUMNS = 16

Rng = np.random.Generator

_ROWS, _COLUMNS = np.indices((SIDE, SIDE), np.float32) / SIDE


def square(picture: np.ndarray) -> np.ndarray:
    """An (H, W, 3) picture, stretched to a texture's size."""
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def noise(rng: Rng, smoothness: float = 1.2, stretch: float = 1.0) -> np.ndarray:
    """(SIDE, SIDE) fractal noise with mean 0 and deviation 1, drawn out downwards by `stretch`."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE))
    frequency[0, 0] = np.inf
    real, imaginary = rng.standard_normal((2, *frequency.shape), np.float32)
    amplitude = frequency.astype(np.float32) ** -smoothness
    values = np.fft.irfft2((real + 1j * imaginary) * amplitude)
    return (values / values.std()).astype(np.float32)


def _paint(brightness: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return (brightness[..., None] * (255 * colour).astype(np.float32)).clip(0, 255).astype(np.uint8)


def mottled(rng: Rng, first: np.ndarray, second: np.ndarray, grit: float) -> np.ndarray:
    """Patches of two colours under a fine grain: soil, grass, stone, plaster or cloth."""
    share = (0.5 + rng.uniform(0.2, 0.8) * noise(rng)).clip(0, 1)[..., None]
    grain = 1 + grit * noise(rng, rng.uniform(0.3, 0.9))
    return _paint(grain, first.astype(np.float32) + share * (second - first).astype(np.float32))


def grain(rng: Rng, colour: np.ndarray) -> np.ndarray:
    """Wood, bark or fur."""
    return _paint(1 + rng.uniform(0.04, 0.14) * noise(rng, 0.9, rng.uniform(6, 20)), colour)


def courses(rng: Rng, colour: np.ndarray, rows: int, columns: int, stagger: float) -> np.ndarray:
    """Bricks, planks or tiles. Each row is shifted by `stagger` of a piece."""
    down = _ROWS * rows
    across = (_COLUMNS * columns + np.floor(down) * stagger) % columns
    shades = rng.normal(1, rng.uniform(0.02, 0.13), (rows, columns + 1)).astype(np.float32)
    brightness = shades[down.astype(int), across.astype(int)]
    brightness += rng.uniform(0.02, 0.07) * noise(rng, 0.8, max(1, rows / columns)).T
    width = rng.uniform(1, 2.5) / SIDE
    brightness[(down % 1 < width * rows) | (across % 1 < width * columns)] = rng.uniform(0.4, 1.2)
    return _paint(brightness, colour)


def printed(rng: Rng, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Stripes, checks, dots, waves or blots in two colours: strong edges with no depth."""
    x, y = (2 * np.pi * rng.integers(2, 9) * axis for axis in (_COLUMNS, _ROWS))
    patterns = (
        lambda: np.sin(x),
        lambda: np.sin(x + y),
        lambda: np.sin(x) * np.sin(y),
        lambda: np.sin(x) + np.sin(y) - 0.8,
        lambda: np.sin(2 * y + 2 * np.sin(x)),
        lambda: noise(rng, 1.6),
    )
    share = (0.5 + 6 * patterns[rng.integers(len(patterns))]()).clip(0, 1)[..., None]
    return _paint(1 + 0.03 * noise(rng, 0.4), first + share * (second - first))


def lettered(rng: Rng, paper: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """A sign, a label or a page."""
    texture = _paint(np.ones((SIDE, SIDE)), paper)
    line = int(rng.integers(22, 110))
    for row in range(line, SIDE, line):
        word = ''.join(map(chr, rng.integers(65, 91, 500 // line)))
        colour, font = (255 * ink).tolist(), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(texture, word, (12, row), font, line / 38, colour, 1 + line // 16, cv2.LINE_AA)
    return texture


def facade(rng: Rng, wall: np.ndarray, glass: np.ndarray, trim: np.ndarray) -> np.ndarray:
    """Two storeys of two windows each, drawn on the texture `wall`."""
    texture = wall.copy()
    half_width, half_height = rng.integers(18, 58), rng.integers(26, 50)
    frame, bars = (255 * trim).tolist(), rng.random(2) < 0.6
    for x in (SIDE // 4, 3 * SIDE // 4):
        for y in (SIDE // 4, 3 * SIDE // 4):
            low, high = (x - half_width, y - half_height), (x + half_width, y + half_height)
            cv2.rectangle(texture, low, high, (255 * glass * rng.uniform(0.5, 1.3)).tolist(), -1)
            cv2.rectangle(texture, low, high, frame, 3)
            if bars[0]:
                cv2.line(texture, (x, low[1]), (x, high[1]), frame, 2)
            if bars[1]:
                cv2.line(texture, (low[0], y - 10), (high[0], y - 10), frame, 2)
    return texture


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(C, N) values of a repeating image, interpolated at (N,) pixel positions."""
    shape = len(x) // 1024 + 1, 1024  # OpenCV refuses a side of 32,767 or more
    x_map, y_map = (np.resize(axis.astype(np.float32), shape) for axis in (x, y))
    values = cv2.remap(image, x_map, y_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return values.reshape(x_map.size, -1)[: len(x)].T.astype(np.float32, order='C')


class Atlas:
    """Textures in one image, each beside ever smaller copies that keep far surfaces calm."""

    def __init__(self, textures: Sequence[np.ndarray]) -> None:
        rows, columns = np.divmod(np.arange(len(textures)), _ATLAS_COLUMNS)
        self.tops, self.lefts = rows * SIDE, columns * 2 * SIDE
        self.image = np.zeros((self.tops.max() + SIDE, self.lefts.max() + 2 * SIDE, 3), np.uint8)
        for texture, top, left in zip(textures, self.tops, self.lefts, strict=True):
            for side in SIDE >> np.arange(_LEVELS):
                texture = cv2.resize(texture, (side, side), interpolation=cv2.INTER_AREA)
                self.image[top : top + side, left : left + side] = texture
                left += side

    def colours(self, slots: np.ndarray, uv: np.ndarray, footprint: np.ndarray) -> np.ndarray:
        """(3, N) colours from 0 to 1. `uv` (2, N) and a pixel's `footprint` count repeats."""
        side = SIDE / np.exp2(np.rint(np.log2((footprint * SIDE).clip(1, 2 ** (_LEVELS - 1)))))
        u, v = uv - np.floor(uv)
        x = self.lefts[slots] + 2 * (SIDE - side) + u * (side - 1)
        return sample(self.image, x, self.tops[slots] + (1 - v) * (side - 1)) / 255
