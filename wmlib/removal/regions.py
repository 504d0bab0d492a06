"""Deciding where a picture really carries a mark. Everything else is left exactly as it was."""

import math
from collections.abc import Callable

import cv2
import numpy as np

SURE, POSSIBLE = 5.8, -3.0  # presence logits
CLOSE_CALL = (-3.0, 6.0)  # a region that passes or fails by less than this gets a second look
FLAT_DOUBT = 0.5  # added for a screenshot or chart: on flat colour, its own text and icons look just like a mark
FLAT_SHARES = (0.3, 0.6)  # few photos are flatter than the first, and few screenshots less flat than the second
USUAL_AREA = 448**2
NEIGHBOURS = np.ones((3, 3), np.uint8)


def confirmed(
    presence: np.ndarray, picture: np.ndarray, look_again: Callable[[], np.ndarray], vouched: np.ndarray | bool = False
) -> np.ndarray:
    """The cells that may change, from the finder's presence logits for part of the picture.

    A close call needs a second opinion, which the `vouched` cells already have from a coarser scale or the user.
    """
    # A sure cell takes in the possible ones that hang together with it.
    _, labels = cv2.connectedComponents(cv2.dilate((presence > POSSIBLE).astype(np.uint8), NEIGHBOURS))
    needed = SURE + doubt(picture)
    close = presence >= needed + CLOSE_CALL[0]
    cells = np.isin(labels, labels[(presence >= needed + CLOSE_CALL[1]) | (close & vouched)])
    doubtful = close & ~cells
    if doubtful.any():  # a real mark looks like one from any side; a false alarm seldom does
        cells |= np.isin(labels, labels[doubtful & ((presence + look_again()) / 2 >= needed)])
    return cells


def doubt(picture: np.ndarray) -> float:
    """How much surer than usual the finder must be of a mark in this picture."""
    area = picture.shape[0] * picture.shape[1]
    chances = max(0, math.log(area / USUAL_AREA)) / 2  # a larger picture has more places for a false alarm
    return chances + float(np.interp(_flat_share(picture), FLAT_SHARES, (0, FLAT_DOUBT)))


def _flat_share(picture: np.ndarray) -> float:
    """The share of pixels that equal their neighbours to the right and below, judged from a sample."""
    step = max(picture.shape) // 128 * 2 + 1  # odd, so that it does not fall in with JPEG's blocks
    here, right, below = picture[:-1:step, :-1:step], picture[:-1:step, 1::step], picture[1::step, :-1:step]
    return float(((here == right) & (here == below)).all(axis=2).mean()) if here.size else 0
