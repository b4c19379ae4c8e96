"""Tells the photos and videos in a folder from those that cannot be read."""

import os
from collections.abc import Iterable

from mmbanks.io.photos import PHOTO_SUFFIXES, UNREAD_PHOTO_SUFFIXES

VIDEO_SUFFIXES = (
    '.mp4', '.mov', '.m4v', '.3gp', '.3g2', '.avi', '.mkv', '.webm',
    '.mpg', '.mpeg', '.mts', '.m2ts', '.wmv', '.flv', '.ogv',
)  # fmt: skip
_UNREAD_VIDEO_SUFFIXES = '.h264', '.h265', '.hevc', '.mjpeg', '.mxf', '.ts', '.vob', '.y4m', '.dv'
MEDIA_SUFFIXES = PHOTO_SUFFIXES + VIDEO_SUFFIXES + UNREAD_PHOTO_SUFFIXES + _UNREAD_VIDEO_SUFFIXES


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def skipped_media(paths: Iterable[str], readable: tuple[str, ...]) -> dict[str, str]:
    """{path: why} for the pictures and videos whose suffix is not among the `readable`."""
    return {
        path: f'{path}: skipped, as {os.path.splitext(path)[1]} files are not read here. Convert '
        'it, or move it away.'
        for path in map(os.fspath, paths)
        if path.lower().endswith(MEDIA_SUFFIXES) and not path.lower().endswith(readable)
    }
