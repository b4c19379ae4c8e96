"""Reads and writes videos, keeping each frame's time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np

from mmbanks.errors import InputError, reading
from mmbanks.io.files import StrPath, atomic_path
from mmbanks.io.photos import check_pixel_count

# Naming the containers keeps a playlist in disguise from opening other files.
_CONTAINERS = 'mov,matroska,avi,mpeg,mpegts,asf,flv,ogg'
_USUAL_RATE = 25
_ROUNDING = 0.03  # seconds by which a sound file's stated length may be off
_BT601 = 6  # FFmpeg's number for the colour matrix that it converts RGB with


@dataclass(frozen=True)
class Timing:
    """When a frame is shown and for how long, in ticks of its video's `time_base`."""

    start: int
    duration: int


def _open(path: StrPath) -> Any:
    return av.open(os.path.abspath(path), container_options={'format_whitelist': _CONTAINERS})


def _fraction(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction()


class Video:
    """A video's frames as upright (H, W, 3) uint8 RGB.

    Attributes:
        count: An estimate of the number of frames, or None.
        damage: What was wrong with the file, known once `frames` has ended.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.damage: str | None = None
        with reading(path, 'the video'), _open(path) as container:
            if not container.streams.video:
                raise ValueError('it holds no pictures')
            stream = container.streams.video[0]
            check_pixel_count(path, stream.codec_context.width * stream.codec_context.height)
            self.time_base = _fraction(stream.time_base)
            self.rate = _fraction(stream.average_rate) or Fraction(_USUAL_RATE)
            self.origin = round((container.start_time or 0) / av.time_base / self.time_base)
            self.seconds = _own_seconds(container) or (container.duration or 0) / av.time_base
            self.count = round(self.seconds * self.rate) or None
            if (first := next(self._decode(container), None)) is None:
                raise ValueError('it is damaged or empty')
            self.stored_size = dict(width=first.width, height=first.height)
            matrix = first.side_data.get('DISPLAYMATRIX')
            a, b, _, c, d = (
                np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
            )
            self.turned = abs(b) > abs(a)
            self.steps = [-1 if step < 0 else 1 for step in ((b, c) if self.turned else (d, a))]
            aspect = _fraction(stream.sample_aspect_ratio) or Fraction(1)
            self.pixel_aspect = 1 / aspect if self.turned else aspect

    def _upright(self, frame: Any) -> np.ndarray:
        pixels = frame.to_ndarray(format='rgb24', **self.stored_size)
        pixels = pixels.swapaxes(0, 1) if self.turned else pixels
        return np.ascontiguousarray(pixels[:: self.steps[0], :: self.steps[1]])

    def frames(self) -> Iterator[tuple[Timing, np.ndarray]]:
        """Every frame that can be decoded."""
        self.damage = None
        step, last = max(1, round(1 / self.rate / self.time_base)), -1
        with reading(self.path, 'the video'), _open(self.path) as container:
            for frame in self._decode(container):
                start = -1 if frame.pts is None else frame.pts - self.origin
                if start <= last:  # AVI files may hold no times, or hold them out of order
                    start = last + step if last >= 0 else 0
                yield Timing(last := start, frame.duration or step), self._upright(frame)

    def samples(self, count: int) -> Iterator[np.ndarray]:
        """Up to `count` frames, spread over the video."""
        for part in range(count):
            target = self.origin + int(self.seconds * part / count / self.time_base)
            with suppress(av.FFmpegError), _open(self.path) as container:
                if part:
                    container.seek(target, stream=container.streams.video[0])
                frames = self._decode(container)
                due = (f for f in frames if not part or f.pts is None or f.pts >= target)
                if (frame := next(due, None)) is not None:
                    yield self._upright(frame)

    def _decode(self, container: Any) -> Iterator[Any]:
        """Decodes past any damage, and notes it."""
        stream, progress = container.streams.video[0], _Progress(container)
        for packet in container.demux():
            progress.add(packet)
            if packet.stream.index != stream.index:
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames, self.damage = [], 'is damaged or cut short'
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                self.damage = 'is damaged or cut short'
            yield from frames
        self.damage = progress.shortfall() or self.damage


def _own_seconds(container: Any) -> float | None:
    """The length of the pictures alone, in the formats that state it."""
    stream = container.streams.video[0]
    name = container.format.name.partition(',')[0]
    ticks = {'mov': stream.duration, 'avi': stream.frames}.get(name)
    return ticks * float(stream.time_base) if ticks else None


class _Progress:
    """Compares how far the packets reach with the length that the file states.

    Frame counts cannot tell: a trimmed file counts hidden frames, and many formats store none.
    """

    def __init__(self, container: Any) -> None:
        self.stated = _own_seconds(container)
        self.kinds: tuple[str, ...] = ('video',)
        if container.format.name.startswith('matroska') and container.duration:
            self.stated = container.duration / av.time_base
            self.kinds = 'video', 'audio', 'subtitle'
        self.end = self.slack = 0.0
        self.previous: float | None = None

    def add(self, packet: Any) -> None:
        start = packet.dts if packet.pts is None else packet.pts
        if start is None or packet.stream.type not in self.kinds:
            return
        tick, duration = float(packet.time_base), packet.duration or 0
        self.end = max(self.end, (start + duration) * tick)
        if packet.stream.type == 'video' and packet.dts is not None:
            if self.previous is not None:  # at a variable rate, the last frame may linger as long
                self.slack = max(self.slack, (packet.dts - self.previous - duration / 2) * tick)
            self.previous = packet.dts
            if packet.is_discard:  # a trim that begins within a frame counts the rest of it
                self.slack = max(self.slack, duration * tick)

    def shortfall(self) -> str | None:
        if self.stated and self.end + self.slack + _ROUNDING < self.stated:
            return f'is cut short: it ends after {self.end:.2f} of its {self.stated:.2f} seconds'
        return None


def read_comment(path: StrPath) -> str:
    with suppress(av.FFmpegError), _open(path) as container:
        return container.metadata.get('comment', '')
    return ''


@contextmanager
def video_writer(
    path: StrPath, like: Video, comment: str
) -> Iterator[Callable[[Timing, np.ndarray], None]]:
    """Yield a function that adds an RGB picture to an H.264 file, which browsers can play."""
    durations: dict[int, int] = {}

    def mux(frame: Any) -> None:
        for packet in stream.encode(frame):
            packet.duration = durations.pop(packet.pts)
            container.mux(packet)

    def write(timing: Timing, picture: np.ndarray) -> None:
        frame = av.VideoFrame.from_ndarray(_even_sides(picture), format='rgb24')
        if not codec.is_open:
            codec.width, codec.height = frame.width, frame.height
        frame.pts, frame.time_base = timing.start, like.time_base
        durations[timing.start] = timing.duration
        mux(frame)

    try:
        with (
            atomic_path(path) as partial,
            av.open(os.path.abspath(partial), 'w', options={'movflags': 'faststart'}) as container,
        ):
            container.metadata['comment'] = comment
            # Without B-frames, frames are stored in their order, which keeps uneven times exact.
            options = dict(preset='veryfast', crf='18', bf='0')
            stream: Any = container.add_stream('libx264', like.rate, options=options)
            codec = stream.codec_context
            codec.time_base = stream.time_base = like.time_base
            codec.pix_fmt, codec.colorspace = 'yuv420p', _BT601
            codec.sample_aspect_ratio = like.pixel_aspect
            yield write
            mux(None)
    except av.FFmpegError as error:
        raise InputError(f'{path}: cannot write the video: {error.strerror}.') from error


def _even_sides(picture: np.ndarray) -> np.ndarray:
    """H.264 stores one colour for each 2x2 pixels."""
    for axis in (0, 1):
        picture = picture.repeat(2, axis) if picture.shape[axis] == 1 else picture
    return np.ascontiguousarray(picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2])
