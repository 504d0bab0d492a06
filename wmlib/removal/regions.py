"""Deciding which parts of a probability map are really a mark. Everything else is left exactly as it was."""

import cv2
import numpy as np

TOUCHED, LIKELY, SURE = 6, 128, 230  # probabilities, out of 255
CELL = 4  # pixels; regions are worked out on this coarser grid
REACH = 5  # cells; letters this close together are one region
PROOF = 60  # sure pixels that prove a region


def confirmed(probability: np.ndarray, hint: np.ndarray | None = None) -> np.ndarray:
    """The pixels that may change, from a uint8 probability map. A hint is proof enough."""
    if hint is not None:
        return hint & (probability >= TOUCHED)
    cells = cv2.dilate((_count(probability >= LIKELY) > 0).astype(np.uint8), np.ones((REACH, REACH), np.uint8))
    count, labels = cv2.connectedComponents(cells)
    sure = np.bincount(labels.ravel(), _count(probability >= SURE).ravel(), count)
    kept = (sure >= PROOF)[labels].repeat(CELL, 0).repeat(CELL, 1)
    return kept[: probability.shape[0], : probability.shape[1]] & (probability >= TOUCHED)


def _count(pixels: np.ndarray) -> np.ndarray:
    """How many pixels are set in each cell."""
    padded = np.pad(pixels.view(np.uint8), [(0, -side % CELL) for side in pixels.shape])
    return cv2.resize(padded * np.uint8(CELL**2), None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
