"""Deciding where a picture really carries a mark. Everything else is left exactly as it was."""

import math

import cv2
import numpy as np

SURE, POSSIBLE = 6.0, -3.0  # presence logits
USUAL_AREA = 448**2
NEIGHBOURS = np.ones((3, 3), np.uint8)


def confirmed(presence: np.ndarray, area: int) -> np.ndarray:
    """The cells that may change, from the finder's presence logits for part of a picture of `area` pixels."""
    chances = max(0, math.log(area / USUAL_AREA)) / 2  # a larger picture has more places for a false alarm
    # A sure cell takes in the possible ones that hang together with it.
    _, labels = cv2.connectedComponents(cv2.dilate((presence > POSSIBLE).astype(np.uint8), NEIGHBOURS))
    return np.isin(labels, labels[presence >= SURE + chances])
