"""Streams a video through a model."""

import itertools
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from mmbanks.drawing.pictures import Range, class_picture, depth_picture, value_range
from mmbanks.errors import InputError
from mmbanks.inference.point_cloud import Camera
from mmbanks.inference.predictor import Predictor
from mmbanks.inference.streaming import predict_stream
from mmbanks.inference.writers import save_prediction
from mmbanks.io.files import atomic_path
from mmbanks.io.photos import check_pixel_count
from mmbanks.io.progress import track

VIDEO_SUFFIXES = ('.mp4', '.mov', '.m4v', '.avi', '.mkv', '.webm')
VIDEO_FORMATS = {'color': '.depth.mp4', 'overlay': '.overlay.mp4'}
FRAMES_SUFFIX = '.frames'

_RANGE_SAMPLES = 4


class Video:
    """Upright RGB frames. `count` is the container's claim, which is an estimate in some."""

    def __init__(self, path: str) -> None:
        os.environ.setdefault('OPENCV_FFMPEG_LOGLEVEL', '-8')  # we name the fault ourselves
        self.path = os.path.abspath(path)
        capture = self._open()
        self.count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        self.rate = capture.get(cv2.CAP_PROP_FPS) or 25
        area = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_pixel_count(path, int(area))
        if not capture.grab():
            raise InputError(f'{path}: cannot read the video: it is damaged or empty.')

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(self.path, cv2.CAP_FFMPEG)

    def frames(self, start: int = 0) -> Iterator[np.ndarray]:
        capture = self._open()
        if start:
            capture.set(cv2.CAP_PROP_POS_FRAMES, start)
        while (frame := capture.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def _colour_range(predictor: Predictor, video: Video) -> Range:
    """One range for the whole video, from a few frames spread over it."""
    starts = {video.count * step // _RANGE_SAMPLES for step in range(_RANGE_SAMPLES)}
    frames = (frame for start in starts for frame in itertools.islice(video.frames(start), 1))
    depths = (predictor(frame).depth for frame in frames)
    lows, highs = zip(*(value_range(depth) for depth in depths if depth is not None), strict=True)
    return min(lows), max(highs)


def _open_writer(stack: ExitStack, path: str, rate: float, frame: np.ndarray) -> cv2.VideoWriter:
    partial = stack.enter_context(atomic_path(path))
    writer = cv2.VideoWriter(
        str(partial), cv2.VideoWriter.fourcc(*'mp4v'), rate, frame.shape[1::-1]
    )
    stack.callback(writer.release)
    if not writer.isOpened():
        raise InputError(f'{path}: cannot write a {frame.shape[1]}x{frame.shape[0]} video.')
    return writer


def predict_video(
    predictor: Predictor, path: str, stem: Path, formats: Collection[str], camera: Camera | None
) -> None:
    """Pictures become videos; other formats are written per frame into `stem`.frames/."""
    video = Video(path)
    span = _colour_range(predictor, video) if 'color' in formats else None
    per_frame = [name for name in formats if name not in VIDEO_FORMATS]
    frames = enumerate(track(video.frames(), stem.name, video.count or None))
    writers: dict[str, cv2.VideoWriter] = {}
    done = 0
    with ExitStack() as stack:
        for index, frame, result in predict_stream(predictor, frames):
            save_prediction(
                Path(f'{stem}{FRAMES_SUFFIX}', f'{index:06}'), result, per_frame, frame, camera
            )
            pictures = {}
            if result.depth is not None and 'color' in formats:
                pictures['color'] = depth_picture(result.depth, result.kind, span)
            if result.labels is not None and 'overlay' in formats:
                pictures['overlay'] = class_picture(
                    frame, result.labels, result.classes, result.palette
                )
            for name, picture in pictures.items():
                if name not in writers:
                    writers[name] = _open_writer(
                        stack, f'{stem}{VIDEO_FORMATS[name]}', video.rate, frame
                    )
                writers[name].write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
            done += 1
    if done < 0.9 * video.count - 1:
        raise InputError(
            f'{path} ends after {done} of its {video.count} frames; those were written.'
        )
