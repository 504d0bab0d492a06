"""The ways to take a mark off. No attack sees the original photo."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from wmlib import api
from wmlib.auditing import collection
from wmlib.auditing.trials import Trial

if TYPE_CHECKING:
    import keras

type Model = keras.Model | Path | str | None

DESCRIPTIONS = {
    "nothing": "doing nothing",
    "blind": "an automatic remover",
    "told": "a remover that is shown where the mark is",
    "inpainting": "painting over the mark from its surroundings",
    "collection": "comparing many photos that carry the mark",
}


def against(trials: list[Trial], tiled: bool, model: Model) -> dict[str, Callable[[Trial], np.ndarray]]:
    """Each attack as a function of one trial. The collection attack first studies all of them."""
    estimate = collection.estimate([trial.marked for trial in trials], [trial.box for trial in trials], tiled)
    return {
        "nothing": lambda trial: trial.marked,
        **with_remover(model),
        "inpainting": lambda trial: cv2.inpaint(trial.marked, _brushed(trial), 3, cv2.INPAINT_TELEA),
        "collection": lambda trial: collection.invert(trial.marked, trial.box, estimate),
    }


def with_remover(model: Model) -> dict[str, Callable[[Trial], np.ndarray]]:
    return {
        "blind": lambda trial: api.removal(trial.marked, None, model).pixels,
        "told": lambda trial: api.removal(trial.marked, _brushed(trial) > 0, model).pixels,
    }


def left_by_cropping(covered: np.ndarray) -> float:
    """The largest upright rectangle that holds none of the mark, as a share of the picture."""
    width = covered.shape[1]
    columns, largest = np.arange(width), 0
    height, left, right = np.zeros(width, int), np.zeros(width, int), np.full(width, width)
    for row in covered:  # for each column, the tallest free rectangle that stands on this row
        height = np.where(row, 0, height + 1)
        left = np.where(row, 0, np.maximum(left, np.maximum.accumulate(np.where(row, columns + 1, 0))))
        ends = np.minimum.accumulate(np.where(row, columns, width)[::-1])[::-1]
        right = np.where(row, width, np.minimum(right, ends))
        largest = max(largest, (height * (right - left)).max())
    return float(largest / covered.size)


def _brushed(trial: Trial) -> np.ndarray:
    """The mark as a careful attacker would trace it: one pixel too wide."""
    return cv2.dilate(trial.covered.astype(np.uint8), np.ones((3, 3), np.uint8))
