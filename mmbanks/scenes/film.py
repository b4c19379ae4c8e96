"""What a camera does to light: focus, exposure, colour, noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmbanks.scenes.shading import Frame
from mmbanks.scenes.textures import Rng


@dataclass(frozen=True)
class Film:
    key: float = 0.3  # the linear brightness that the frame's mean is brought to
    balance: tuple[float, ...] = (1, 1, 1)
    saturation: float = 1.0
    contrast: float = 0.2
    vignette: float = 0.0
    sharpening: float = 0.0  # softens if negative
    defocus: float = 0.0  # blur of the far background, as a share of the short side
    noise: float = 0.008

    @classmethod
    def random(cls, rng: Rng, close: bool) -> Film:
        """`close` says that the view is of one subject, whose background may be out of focus."""
        return cls(
            key=float(rng.lognormal(np.log(0.27), 0.33)),
            balance=tuple(rng.lognormal(0, 0.05, 3)),
            saturation=0.0 if rng.random() < 0.03 else rng.uniform(0.65, 1.15),
            contrast=rng.uniform(0, 0.7),
            vignette=rng.uniform(0, 0.4),
            sharpening=rng.uniform(-0.6, 0.6),
            defocus=rng.uniform(0.003, 0.012) if close and rng.random() < 0.35 else 0.0,
            noise=0.035 * rng.beta(1, 4),
        )

    def develop(self, frame: Frame, rng: Rng) -> np.ndarray:
        """The (H, W, 3) uint8 RGB photo."""
        height, width = frame.depth.shape
        light = _defocused(frame, self.defocus) if self.defocus else frame.colours
        y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in (height, width))
        gain = self.key / (float(np.sqrt(light).mean()) ** 2 + 1e-6)
        mixing = self.saturation * np.eye(3) + (1 - self.saturation) * np.array([0.3, 0.55, 0.15])
        light = cv2.transform(light, mixing * self.balance * gain).clip(0)
        light *= (1 - self.vignette * (y[:, None] + x) / 2)[..., None]
        tones = np.sqrt(np.tanh(light))
        tones += self.contrast * (tones**2 * (3 - 2 * tones) - tones)
        tones += self.sharpening * (tones - cv2.GaussianBlur(tones, (0, 0), 0.8))
        tones += self.noise * rng.standard_normal(tones.shape, np.float32)
        return (255 * tones + 0.5).clip(0, 255).astype(np.uint8)


def _defocused(frame: Frame, amount: float) -> np.ndarray:
    """Blur what lies behind the middle of the frame, without smearing the subject into it."""
    height, width = frame.depth.shape
    inverse = 1 / frame.depth
    focus = np.quantile(
        inverse[height // 4 : height - height // 4, width // 4 : width - width // 4], 0.7
    )
    behind = (1.5 - 2 * inverse / (float(focus) + 1e-9)).clip(0, 1)[..., None]
    sigma = amount * min(height, width)
    weights = cv2.GaussianBlur(behind, (0, 0), sigma).reshape(behind.shape) + 1e-6
    blurred = cv2.GaussianBlur(frame.colours * behind, (0, 0), sigma) / weights
    return frame.colours + behind * (blurred - frame.colours)
