"""The one reader of photos."""

import io
import os
from functools import cache
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath

PhotoSource = StrPath | bytes | bytearray | IO[bytes] | Image.Image

PHOTO_SUFFIXES = (
    '.jpg', '.jpeg', '.jpe', '.jfif', '.png', '.webp', '.bmp', '.tif', '.tiff', '.ppm', '.pgm',
    '.gif', '.heic', '.heif', '.hif', '.avif',
)  # fmt: skip
# Pictures that nothing here decodes. Whoever passes over one names it.
UNREAD_PHOTO_SUFFIXES = (
    '.arw', '.cr2', '.cr3', '.dng', '.nef', '.orf', '.pef', '.raf', '.rw2', '.srw',
    '.dcm', '.hdr', '.j2k', '.jp2', '.jxl', '.psd', '.tga',
)  # fmt: skip
MAX_PIXELS = 80_000_000

_TOP_16 = 65535
_SAMPLED_VALUES = 1_000_000


def check_pixel_count(source: StrPath, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(
            f'{source} has {count:,} pixels; the limit is {MAX_PIXELS:,}. Scale it down first.'
        )


@cache
def _formats() -> list[str]:
    """Naming the formats keeps Pillow from handing a disguised file to an outside program."""
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener()
    wanted = 'JPEG', 'PNG', 'WEBP', 'BMP', 'TIFF', 'PPM', 'GIF', 'AVIF', 'HEIF'
    return [name for name in wanted if name in Image.OPEN]


def source_name(source: PhotoSource) -> str:
    """What a message calls `source`."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, 'filename', '') or getattr(source, 'name', '') or 'The image')


def open_image(source: StrPath | IO[bytes]) -> Image.Image:
    """Open an image without decoding it, refusing one that is too large."""
    name = source_name(source)
    try:
        image = Image.open(source, formats=_formats())
    except Image.DecompressionBombError as error:
        raise InputError(f'{name} is too large; the limit is {MAX_PIXELS:,} pixels.') from error
    except UnidentifiedImageError as error:
        raise ValueError('it is damaged, or in a format that mmbanks does not read') from error
    try:
        check_pixel_count(name, image.width * image.height)
    except InputError:
        image.close()
        raise
    return image


def has_deep_colour(image: Image.Image) -> bool:
    """Whether an undecoded image has several 16-bit channels, of which Pillow keeps 8 bits."""
    modes = [str(tile[3]) for tile in getattr(image, 'tile', ())]
    deep = any(f';16{order}' in mode for mode in modes for order in 'BLN')
    return deep and image.mode in ('RGB', 'RGBA')


def decode_whole(file: IO[bytes]) -> np.ndarray:
    """(H, W) or (H, W, C) values of any bit depth, with colours in RGB(A) order."""
    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError('the file is damaged')
    return values[..., [2, 1, 0, 3][: values.shape[2]]] if values.ndim == 3 else values


def read_photo(source: PhotoSource) -> np.ndarray:
    """The upright picture as (H, W, 3) uint8 RGB. Alpha is dropped.

    Args:
        source: A path, a file's bytes, an open binary file, or a PIL image of any mode.
    """
    name = source_name(source)
    with reading(name, 'the photo'):
        if isinstance(source, Image.Image):
            check_pixel_count(name, source.width * source.height)
            return _to_rgb(_upright(source, copy=True))
        file = io.BytesIO(source) if isinstance(source, bytes | bytearray) else source
        with open_image(file) as image:
            return _to_rgb(_upright(image, copy=False))


def _upright(image: Image.Image, copy: bool) -> Image.Image:
    if has_deep_colour(image):
        colours = decode_whole(image.fp)[..., :3]  # type: ignore[attr-defined]
        # OpenCV turns a TIFF upright by itself, but no PNG.
        exif = b'' if image.format == 'TIFF' else image.getexif().tobytes()
        image = Image.fromarray(_to_8_bits(colours))
        image.info['exif'] = exif
    elif copy:
        return ImageOps.exif_transpose(image)
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode[0] in 'IF':  # Pillow would clip these instead of scaling them
        return np.dstack([_to_8_bits(np.asarray(image))] * 3)
    if image.mode in ('La', 'RGBa'):
        image = image.convert(image.mode.upper())
    image.info.pop('transparency', None)
    return np.asarray(image if image.mode == 'RGB' else image.convert('RGB'))


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Thermal and 12-bit cameras use a sliver of their files' range, which is stretched."""
    if values.dtype.kind == 'f':
        values = np.nan_to_num(values, posinf=0, neginf=0)
    least, most = float(values.min()), float(values.max())
    low, high = np.percentile(values.ravel()[:: 1 + values.size // _SAMPLED_VALUES], (0.1, 99.9))
    spread = high - low or most - least
    if least >= 0 and most <= 255:
        low, high = 0, 1 if most <= 1 else 255
    elif least >= 0 and most <= _TOP_16 and not 0 < spread < _TOP_16 / 4:
        low, high = 0, _TOP_16
    else:  # a few dead or hot pixels must not use up the contrast
        low, high = max(least, low - spread), min(most, high + spread)
    scaled = np.subtract(values, low, dtype=np.float32)
    scaled *= 255 / (high - low or 1)
    return scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
