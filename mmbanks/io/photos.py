"""The one reader of photos."""

import numpy as np
from PIL import Image, ImageOps

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath

PHOTO_SUFFIXES = ('.jpg', '.jpeg', '.png', '.webp', '.bmp', '.tif', '.tiff', '.ppm')
MAX_PIXELS = 80_000_000

# Naming the formats keeps Pillow from handing a disguised file to an outside program.
_FORMATS = ('JPEG', 'PNG', 'WEBP', 'BMP', 'TIFF', 'PPM')


def check_pixel_count(source: StrPath, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(
            f'{source} has {count:,} pixels; the limit is {MAX_PIXELS:,}. Scale it down first.'
        )


def open_image(path: StrPath) -> Image.Image:
    """Open an image without decoding it, refusing one that is too large."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f'{path} is too large; the limit is {MAX_PIXELS:,} pixels.') from error
    try:
        check_pixel_count(path, image.width * image.height)
    except InputError:
        image.close()
        raise
    return image


def read_photo(path: StrPath) -> np.ndarray:
    """The upright picture as (H, W, 3) uint8 RGB. Alpha is dropped."""
    with reading(path, 'the photo'), open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == 'F':
            raise InputError(f'{path} holds floats, so it is not a photo. Save it with 8 bits.')
        if image.mode.startswith('I'):  # Pillow would clip 16-bit grey instead of scaling it
            grey = (np.asarray(image) >> 8).astype(np.uint8)
            return np.dstack([grey] * 3)
        image.info.pop('transparency', None)
        return np.asarray(image if image.mode == 'RGB' else image.convert('RGB'))
