"""One lamp or sun that casts shadows, an even light from all around, and the sky."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmbanks.scenes import textures
from mmbanks.scenes.textures import Rng

_SUN_DISTANCE = 1e4
_CLOUDS = textures.noise(np.random.default_rng(1), 1.55)


def column(values: ArrayLike) -> np.ndarray:
    """Three values as (3, 1) float32."""
    return np.asarray(values, np.float32).reshape(3, 1)


@dataclass(frozen=True)
class Sky:
    zenith: np.ndarray  # linear RGB, as are the next two
    horizon: np.ndarray
    cloud: np.ndarray
    cover: float  # from -2, which is clear, to 2, which is overcast
    drift: np.ndarray  # (3,) the clouds' position and scale
    visibility: float  # metres over which haze hides 63% of a surface

    def colours(self, directions: np.ndarray) -> np.ndarray:
        """(3, N) linear RGB along unit directions."""
        rise = directions[1].clip(0)
        x, z = directions[::2] / (rise + 0.15) * float(self.drift[2]) + column(self.drift)[:2]
        density = textures.sample(_CLOUDS, x, z)[0] + self.cover
        clouds = column(self.cloud) * (1 - 0.14 * density.clip(0.5, 4))
        clear = column(self.zenith) + column(self.horizon - self.zenith) * np.exp(-5 * rise)
        return clear + (clouds - clear) * density.clip(0, 1) * (12 * rise).clip(0, 1)


@dataclass(frozen=True)
class Light:
    position: np.ndarray  # (3,) metres
    radius: float  # metres; a larger source casts softer shadows
    reach: float  # metres at which its strength is halved
    colour: np.ndarray  # linear RGB
    ambient: np.ndarray  # linear RGB
    ambient_from: np.ndarray  # (3,) surfaces that face this way get more of it
    shelter: float  # metres within which surfaces shade each other from it
    sky: Sky


def _warmed(amount: float) -> np.ndarray:
    return np.exp(amount * np.array([0.5, 0, -0.8]))


def random_sky(rng: Rng, brightness: float = 1.0) -> Sky:
    zenith = np.array([0.1, 0.26, 0.7]) + rng.beta(1, 2.5) * np.array([0.6, 0.5, 0.15])
    dusk = rng.uniform(0.4, 1.2) if rng.random() < 0.12 else rng.uniform(-0.35, 0)
    brightness *= rng.uniform(0.6, 1.5)
    return Sky(
        zenith=brightness * zenith,
        horizon=brightness * 0.75 * _warmed(dusk),
        cloud=brightness * rng.uniform(0.8, 1.3) * _warmed(max(dusk, 0) / 2),
        cover=rng.uniform(-2, 2),
        drift=rng.uniform((0, 0, 12), (256, 256, 50)),
        visibility=float(np.exp(rng.uniform(np.log(500), np.log(9000)))),
    )


def daylight(rng: Rng, sky_brightness: float = 1.0) -> Light:
    sky = random_sky(rng, sky_brightness)
    bearing, rise = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 1.25)
    towards = np.array([np.sin(bearing), np.tan(rise), np.cos(bearing)]) * np.cos(rise)
    overcast = sky.cover > 1
    return Light(
        position=_SUN_DISTANCE * towards,
        radius=_SUN_DISTANCE * (0.3 if overcast else rng.uniform(0.005, 0.04)),
        reach=np.inf,
        colour=_warmed(0.45 - 0.3 * rise) * (0.5 if overcast else rng.uniform(1, 2.6)),
        ambient=_warmed(rng.uniform(-0.25, 0)) * rng.uniform(0.55, 0.9),
        ambient_from=np.array([0, 0.3, 0]) + 0.2 * towards,
        shelter=rng.uniform(1.5, 4),
        sky=sky,
    )


def lamplight(rng: Rng, position: np.ndarray) -> Light:
    return Light(
        position=position,
        radius=rng.uniform(0.05, 0.3),
        reach=rng.uniform(2, 6),
        colour=_warmed(rng.uniform(-0.15, 0.35)) * rng.uniform(0.5, 2),
        ambient=_warmed(rng.uniform(-0.1, 0.2)) * rng.uniform(0.35, 0.8),
        ambient_from=rng.uniform(-0.3, 0.3, 3),
        shelter=rng.uniform(0.5, 1.5),
        sky=random_sky(rng, rng.uniform(1, 3)),
    )
