"""What surfaces look like, and random ones of each sort. Colours are RGB from 0 to 1."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from mmbanks.io.photos import read_photo
from mmbanks.scenes import textures
from mmbanks.scenes.textures import Rng


@dataclass(frozen=True, eq=False)
class Material:
    colour: np.ndarray = field(default_factory=lambda: np.ones(3))  # multiplies the texture
    texture: np.ndarray | None = None
    repeat: float = 0.0  # metres that the texture covers; 0 follows the mesh's own coordinates
    gloss: float = 0.0  # the strength of highlights
    mirror: float = 0.0  # the share of light reflected head-on
    stains: float = 0.0  # the strength of broad blotches, which hide the texture's repeats
    label: int = 0


def hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))


@lru_cache(maxsize=1024)
def _photo_texture(path: Path) -> np.ndarray:
    return textures.square(read_photo(path))


@dataclass
class Palette:
    """Draws materials at random. Without `photos`, pictures are patterns."""

    rng: Rng
    photos: Sequence[Path] = ()

    def colour(self) -> np.ndarray:
        return hsv(self.rng.random(), self.rng.beta(1, 2), self.rng.uniform(0.15, 0.95))

    def pale(self) -> np.ndarray:
        hue = self.rng.normal(0.1, 0.04) if self.rng.random() < 0.75 else self.rng.random()
        return hsv(hue, self.rng.beta(1, 6), self.rng.uniform(0.65, 0.95))

    def brown(self) -> np.ndarray:
        return hsv(*self.rng.uniform((0.04, 0.25, 0.28), (0.11, 0.62, 0.8)))

    def green(self) -> np.ndarray:
        hue = (
            self.rng.uniform(0.17, 0.34) if self.rng.random() < 0.88 else self.rng.uniform(0, 0.16)
        )
        return hsv(hue, self.rng.uniform(0.35, 0.75), self.rng.uniform(0.3, 0.6))

    def grey(self, low: float, high: float) -> np.ndarray:
        return self.rng.uniform(low, high) * self.rng.uniform(0.96, 1.04, 3)

    def paint(self) -> Material:
        return Material(self.colour(), gloss=self.rng.uniform(0, 0.6), stains=0.04)

    def metal(self) -> Material:
        return Material(self.grey(0.1, 0.8), gloss=0.6)

    def wood(self) -> Material:
        return self._repeating(textures.grain(self.rng, self.brown()), 0.5, 1.5, gloss=0.2)

    def pattern(self) -> Material:
        return self._repeating(textures.printed(self.rng, self.colour(), self.pale()), 0.2, 1.2)

    def bricks(self) -> Material:
        colour = self.brown() if self.rng.random() < 0.6 else self.pale()
        return self._repeating(textures.courses(self.rng, colour, 16, 6, 0.5), 1.1, 2.6)

    def planks(self) -> Material:
        texture = textures.courses(self.rng, self.brown(), int(self.rng.integers(8, 18)), 2, 0.37)
        return self._repeating(texture, 1.2, 2.4, gloss=0.3)

    def tiles(self) -> Material:
        count = int(self.rng.integers(3, 9))
        texture = textures.courses(self.rng, self.pale() * 0.85, count, count, 0)
        return self._repeating(texture, 1, 2.4, gloss=0.3)

    def rough(self, colour: np.ndarray, grit: float = 0.08) -> Material:
        other = colour * self.rng.uniform(1 - 2.5 * grit, 1)
        return self._repeating(textures.mottled(self.rng, colour, other, grit), 0.8, 3)

    def picture(self) -> Material:
        """A single image, over the mesh's own coordinates."""
        if self.photos and self.rng.random() < 0.8:
            photo = self.photos[int(self.rng.integers(len(self.photos)))]
            return Material(texture=_photo_texture(photo), gloss=0.1)
        draw = textures.lettered if self.rng.random() < 0.6 else textures.printed
        return Material(texture=draw(self.rng, self.pale(), self.colour()))

    def mural(self) -> Material:
        return self._repeating(self.picture().texture, 0.4, 3)

    def anything(self) -> Material:
        return self._one_of(paint=4, wood=2, pattern=1, mural=2, metal=1)

    def wall(self) -> Material:
        if self.rng.random() < 0.65:
            return self.rough(self.pale(), self.rng.uniform(0, 0.02))
        return self._one_of(paint=3, pattern=2, bricks=2, planks=1, tiles=1, mural=1)

    def floor(self) -> Material:
        if self.rng.random() < 0.25:
            return self.rough(self.colour())
        return self._one_of(planks=6, tiles=4, pattern=1, mural=1)

    def masonry(self) -> Material:
        return self.bricks() if self.rng.random() < 0.4 else self.rough(self.pale() * 0.9, 0.04)

    def foliage(self) -> Material:
        green = self.green()
        return self._repeating(textures.mottled(self.rng, green * 1.2, green * 0.7, 0.2), 1, 3)

    def soil(self) -> Material:
        """Grass, earth, sand or snow."""
        sorts = self.green(), self.brown(), hsv(0.11, 0.28, 0.8), self.grey(0.85, 0.92)
        sort = self.rng.choice(4, p=(0.6, 0.2, 0.13, 0.07))
        other = self.brown() * 0.8 if sort < 2 and self.rng.random() < 0.5 else sorts[sort] * 0.85
        texture = textures.mottled(self.rng, sorts[sort], other, 0.2 if sort < 2 else 0.05)
        return self._repeating(texture, 1.5, 4, stains=0.12)

    def _one_of(self, **weights: float) -> Material:
        chances = np.array(list(weights.values())) / sum(weights.values())
        return getattr(self, str(self.rng.choice(list(weights), p=chances)))()

    def _repeating(
        self,
        texture: np.ndarray | None,
        low: float,
        high: float,
        gloss: float = 0.0,
        stains: float = 0.04,
    ) -> Material:
        repeat = self.rng.uniform(low, high)
        return Material(texture=texture, repeat=repeat, gloss=gloss, stains=stains)
