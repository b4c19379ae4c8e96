"""Edge F1: whether depth steps where its label does, give or take a pixel."""

import cv2
import numpy as np

from mmbanks.io.resizing import network_shape, resize_label

SHORT_SIDE = 288
STEP = 0.05  # in log depth, across two pixels


def _edges(log_depth: np.ndarray) -> np.ndarray:
    edges = np.zeros(log_depth.shape, bool)
    edges[:, 1:-1] = np.abs(log_depth[:, 2:] - log_depth[:, :-2]) > STEP
    edges[1:-1] |= np.abs(log_depth[2:] - log_depth[:-2]) > STEP
    return edges


def _share_matched(edges: np.ndarray, others: np.ndarray) -> float:
    near = cv2.dilate(others.view(np.uint8), np.ones((3, 3), np.uint8))
    return float(near[edges].mean()) if edges.any() else 1.0


def edge_f1(prediction: np.ndarray, truth: np.ndarray) -> float:
    """Of two positive (H, W) maps, both depth or both inverse. A NaN truth makes no edge in either.

    Two maps that are both free of edges score 1.
    """
    shape = network_shape(truth.shape, SHORT_SIDE, multiple=1)
    prediction, truth = (np.log(resize_label(values, shape)) for values in (prediction, truth))
    predicted, true = _edges(np.where(np.isnan(truth), np.nan, prediction)), _edges(truth)
    precision, recall = _share_matched(predicted, true), _share_matched(true, predicted)
    return 2 * precision * recall / (precision + recall or 1)
