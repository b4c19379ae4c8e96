"""Pairs the frames of a camera whose streams are not triggered together."""

import re
from bisect import bisect_left

from mmbanks.datasets.pairing import ROLE_WORDS, Files
from mmbanks.errors import InputError

# Unix time in milli-, micro- or nanoseconds; else seconds with a fraction.
_TIME = re.compile(r'(?<![\d.])(?:(1\d{12}(?:\d{3}){0,2})(?:\.\d+)?|\d+\.\d+)(?!\d)')

Stream = list[tuple[float, str]]  # (seconds, name) in order of time


def pair_by_time(photos: Files, labels: Files, max_gap: float) -> dict[str, str] | None:
    """{photo: label} for those that are each other's nearest, within `max_gap` seconds.

    None unless every name holds a time.
    """
    photo_names, label_names = photos.names, labels.names
    if photos.shares_folder(labels):
        label_names = [name for name in label_names if ROLE_WORDS[labels.option].search(name)]
        photo_names = [
            name
            for name in photo_names
            if not (ROLE_WORDS['depths'].search(name) or ROLE_WORDS['masks'].search(name))
        ]
    photo_streams, label_streams = _streams(photo_names), _streams(label_names)
    if not photo_streams or not label_streams:
        return None
    pairs = {}
    for folder in photo_streams.keys() & label_streams.keys():
        for time, photo in photo_streams[folder]:
            label_time, label = _nearest(label_streams[folder], time)
            mutual = _nearest(photo_streams[folder], label_time)[1] == photo
            if mutual and abs(label_time - time) <= max_gap:
                pairs[photo] = label
    if 2 * len(pairs) < min(len(photo_names), len(label_names)):
        raise InputError(
            f'Only {len(pairs)} of the {len(photo_names)} photos in {photos.folder} have a label '
            f'in {labels.folder} within {max_gap} s. If both are of one recording, raise '
            'max_time_gap.'
        )
    return dict(sorted(pairs.items()))


def _streams(names: list[str]) -> dict[str, Stream]:
    """The frames of each subfolder; nothing if a name holds no time."""
    streams: dict[str, Stream] = {}
    for name in names:
        folder, _, base = name.rpartition('/')
        if not (match := _TIME.search(base)):
            return {}
        per_second = 10 ** (len(match[1]) - 10) if match[1] else 1
        streams.setdefault(folder, []).append((float(match[0]) / per_second, name))
    return {folder: sorted(stream) for folder, stream in streams.items()}


def _nearest(stream: Stream, time: float) -> tuple[float, str]:
    after = bisect_left(stream, (time, ''))
    return min(stream[max(0, after - 1) : after + 1], key=lambda frame: abs(frame[0] - time))
