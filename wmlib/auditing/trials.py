"""Marked copies of photos at a reduced size, each scaled so that the mark is equally large on all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from wmlib.auditing.collection import RIM, WITNESSES, Box
from wmlib.marks import owner
from wmlib.marks.owner import Mark

FRAME = (512, 384)  # the mark is as large as on a photo of this width and height
LONGEST = 2.5  # times the shorter side; a panorama is cut to this, which bounds time and memory

Apply = Callable[[Mark, np.ndarray, list[int]], tuple[np.ndarray, np.ndarray]]  # like Mark.applied


class Trial(NamedTuple):
    clean: np.ndarray
    marked: np.ndarray
    covered: np.ndarray  # bool: the pixels under the mark
    box: Box  # the mark lies at the same place in every trial's box


@dataclass(frozen=True)
class _Drawn(Mark):
    """A mark that is drawn once: on photos this small, rounding would make each drawing differ from the last."""

    stamp: Image.Image = field(kw_only=True)

    def __post_init__(self) -> None:
        """The mark that it copies has been checked."""

    def fitted(self, box: np.ndarray, angle: float) -> Image.Image:
        return self.stamp


def prepare(photos: list[np.ndarray], mark: Mark, seed: int = 0, apply: Apply = Mark.applied) -> list[Trial]:
    size, angle = mark.size_and_angle()
    fitted_at = 0 if mark.tiled else angle
    drawn = _Drawn(**vars(mark), stamp=mark.fitted(np.multiply(FRAME, size), fitted_at))
    single = replace(drawn, tiled=False, angle=angle)
    extent = owner.turned_size(drawn.stamp, fitted_at)
    trials = []
    for number, photo in enumerate(photos):
        clean = _scaled(photo, extent)
        marked, layer = apply(drawn, clean, [seed, number])
        one_copy = single.layer((clean.shape[0], clean.shape[1]), [seed, number]) if mark.tiled else layer
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(one_copy, 3))
        box = left, top, width, height
        covered = (layer[..., 3] > 0) | (marked != clean).any(axis=2)  # a hardened mark has a rim
        trials.append(Trial(clean, marked, covered, box))
    return _with_common_box(trials, mark.tiled)


def _scaled(photo: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The photo at the size where the owner's settings give a mark of this width and height."""
    frame = np.minimum(photo.shape[1::-1], LONGEST * min(photo.shape[:2]))
    width, height = np.rint(frame * max(extent / frame) / max(extent / FRAME)).astype(int)
    return np.asarray(ImageOps.fit(Image.fromarray(photo), (width, height), Image.Resampling.BICUBIC))


def _with_common_box(trials: list[Trial], tiled: bool) -> list[Trial]:
    """Grow the boxes to one size: a little, or for tiles as far as enough photos reach."""
    corners = np.array([trial.box[:2] for trial in trials])
    before, after = np.array([RIM, RIM]), np.max([trial.box[2:] for trial in trials], axis=0) + RIM
    if tiled:
        frames = np.array([trial.clean.shape[1::-1] for trial in trials])
        before, after = (np.sort(reach, axis=0)[-WITNESSES:][0] for reach in (corners, frames - corners))
    width, height = before + after
    return [trial._replace(box=(x, y, width, height)) for trial, (x, y) in zip(trials, corners - before, strict=True)]
