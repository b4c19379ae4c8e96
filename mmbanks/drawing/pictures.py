"""Colour pictures of depth and classes, each with its scale or legend. All are RGB uint8."""

import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np

from mmbanks.drawing.palette import distinct_colours
from mmbanks.kinds import METRES

Range = tuple[float, float]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _GREY = (255, 255, 255), (96, 96, 96)
_WRONG = 230, 30, 30
_LEGEND_ROWS = 16


def _ramp(colour_map: int) -> np.ndarray:
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], colour_map)[..., ::-1].copy()


_NEAR_IS_BRIGHT = _ramp(cv2.COLORMAP_INFERNO)
_RAMPS = {
    'distance': _NEAR_IS_BRIGHT[::-1].copy(),
    'nearness': _NEAR_IS_BRIGHT,
    'error': _ramp(cv2.COLORMAP_VIRIDIS),
}


def value_range(values: np.ndarray) -> Range:
    """The 1st to 99th percentile of the finite values of (H, W)."""
    step = max(1, min(values.shape) // 128)
    known = values[::step, ::step] if np.isfinite(values).all() else values[np.isfinite(values)]
    low, high = np.percentile(known, (1, 99)) if known.size else (0, 1)
    return float(low), float(high)


def _colourise(values: np.ndarray, span: Range, ramp: np.ndarray) -> np.ndarray:
    low, high = span
    levels = np.clip((values - low) * np.float32(255 / max(high - low, 1e-12)), 0, 255)
    unknown = np.isnan(levels)
    levels[unknown] = 0
    picture = cv2.applyColorMap(levels.astype(np.uint8), ramp)
    if unknown.any():
        picture[unknown] = _GREY
    return picture


def _line_height(picture: np.ndarray) -> int:
    return max(14, min(picture.shape[0], picture.shape[1]) // 24)


def _ascii(text: str) -> str:
    """The font has no other letters."""
    return unicodedata.normalize('NFKD', text).encode('ascii', 'ignore').decode()


def _write(picture: np.ndarray, text: str, x: int, y: int) -> int:
    """Write one line, white on black, from its top left corner; return where it ends."""
    text = _ascii(text)
    line = _line_height(picture)
    scale, thickness = line / 40, max(1, line // 24)
    width = cv2.getTextSize(text, _FONT, scale, thickness)[0][0] + line // 2
    picture[max(y, 0) : y + line, x : x + width] = 0
    origin = x + line // 4, y + line * 3 // 4
    cv2.putText(picture, text, origin, _FONT, scale, _WHITE, thickness, cv2.LINE_AA)
    return x + width


def _draw_scale(picture: np.ndarray, ramp: np.ndarray, ends: Sequence[str], title: str) -> None:
    line = _line_height(picture)
    top = picture.shape[0] - line
    if top < 3 * line or picture.shape[1] < 12 * line:
        return  # it would hide the picture
    _write(picture, title, 0, top - line)
    left = _write(picture, ends[0], 0, top)
    bar = cv2.resize(ramp.transpose(1, 0, 2), (5 * line, line))
    picture[top:, left : left + 5 * line] = bar[:, : picture.shape[1] - left]
    _write(picture, ends[1], left + 5 * line, top)


def depth_picture(depth: np.ndarray, kind: str, span: Range | None = None) -> np.ndarray:
    """(H, W) depth as (H, W, 3) with its scale in a corner. Near is bright; NaN is grey."""
    span = span or value_range(depth)
    if kind == METRES:
        ramp, ends, title = _RAMPS['distance'], [f'{end:.3g} m' for end in span], 'depth in metres'
    else:
        ramp, ends, title = _RAMPS['nearness'], ['far', 'near'], 'relative inverse depth, no unit'
    picture = _colourise(depth, span, ramp)
    _draw_scale(picture, ramp, ends, title)
    return picture


def class_picture(
    photo: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    palette: Sequence[Sequence[int]],
    first_row: int = 0,
) -> np.ndarray:
    """(H, W) labels over their photo, with a legend of the commonest classes from `first_row`."""
    colours = np.array(palette or distinct_colours(len(classes)), np.uint8)
    picture = cv2.addWeighted(photo, 0.3, colours.take(labels, axis=0), 0.7, 0)
    counts = np.bincount(labels.ravel())
    line = _line_height(picture)
    rows = min(_LEGEND_ROWS, np.count_nonzero(counts), picture.shape[0] // line - 1 - first_row)
    for row, index in enumerate(np.argsort(-counts)[: max(rows, 0)], first_row):
        picture[row * line : (row + 1) * line, :line] = colours[index]
        _write(picture, _ascii(str(classes[index])).strip() or f'class {index}', line, row * line)
    return picture


def captioned(picture: np.ndarray, caption: str) -> np.ndarray:
    picture = picture.copy()
    _write(picture, caption, 0, 0)
    return picture


def comparison_picture(
    photo: np.ndarray, prediction: np.ndarray, truth: np.ndarray, kind: str, note: str = ''
) -> np.ndarray:
    """(H, 4W, 3): image, prediction, truth and relative error. Both depths share one scale."""
    span = value_range(truth)
    with np.errstate(divide='ignore', invalid='ignore'):
        error = _colourise(np.abs(prediction - truth) / truth, (0, 0.5), _RAMPS['error'])
    _draw_scale(error, _RAMPS['error'], ['0', '50%'], 'relative error')
    panels = {
        'image': cv2.resize(photo, truth.shape[::-1]),
        f'prediction{note}': depth_picture(prediction, kind, span),
        'truth': depth_picture(truth, kind, span),
        'error': error,
    }
    return _side_by_side(panels)


def class_comparison_picture(
    photo: np.ndarray,
    prediction: np.ndarray,
    truth: np.ndarray | None,
    classes: Sequence[str],
    palette: Sequence[Sequence[int]] | None,
) -> np.ndarray:
    """(H, 4W, 3): image, prediction, truth and error; the first two if there is no truth.

    A label beyond `classes` is void.
    """
    void = len(classes)
    legend = [*classes, 'void'], [*(palette or distinct_colours(void))[:void], (0, 0, 0)]
    grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    panels = {'image': photo}
    for title, labels in dict(prediction=prediction, truth=truth).items():
        if labels is not None:
            panels[title] = class_picture(grey, labels.clip(0, void), *legend, first_row=1)
    if truth is not None:
        verdicts = np.where(truth >= void, 2, prediction != truth)
        wrong = np.count_nonzero(verdicts == 1) / (np.count_nonzero(verdicts < 2) or 1)
        legend = ['right', 'wrong', 'void'], [_WHITE, _WRONG, (0, 0, 0)]
        panels[f'error: {wrong:.1%} wrong'] = class_picture(grey, verdicts, *legend, first_row=1)
    return _side_by_side(panels)


def _side_by_side(panels: dict[str, np.ndarray]) -> np.ndarray:
    return np.hstack([captioned(panel, caption) for caption, panel in panels.items()])
