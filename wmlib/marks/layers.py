"""Placing a stamp on a layer the size of the picture, and blending that layer in.

A layer is uint8 RGBA with its colours premultiplied by alpha, so that resampling leaves no dark fringe.
"""

import cv2
import numpy as np
from PIL import Image

Shape = tuple[int, int]  # height, width
STRIP = 128  # rows blended at a time, to spare a large photo its copy in floats


def place(stamp: Image.Image, shape: Shape, center: tuple[float, float], angle: float = 0) -> np.ndarray:
    """One stamp, centred on (x, y) and turned anticlockwise by `angle` degrees."""
    return _warp(stamp, shape, center, angle, cv2.BORDER_CONSTANT)


def tile(
    stamp: Image.Image, shape: Shape, center: tuple[float, float], angle: float, gap: tuple[int, int], stagger: float
) -> np.ndarray:
    """The stamp repeated over the whole layer. Every other row is shifted by `stagger` of a cell."""
    width, height = stamp.width + gap[0], stamp.height + gap[1]
    cell = Image.new("RGBA", (width, 2 * height))
    for left, top in ((0, 0), (round(stagger * width), height), (round(stagger * width) - width, height)):
        cell.paste(stamp, (left, top))
    return _warp(cell, shape, center, angle, cv2.BORDER_WRAP)


def _warp(stamp: Image.Image, shape: Shape, center: tuple[float, float], angle: float, border: int) -> np.ndarray:
    middle = (stamp.width // 2, stamp.height // 2)
    matrix = cv2.getRotationMatrix2D(middle, angle, 1)
    matrix[:, 2] += np.round(center) - middle  # whole pixels keep an upright stamp crisp
    pixels = np.asarray(stamp.convert("RGBa"))
    # OpenCV 5's cubic resampling wraps round only a few times, and leaves the rest bare.
    method = cv2.INTER_LINEAR if border == cv2.BORDER_WRAP else cv2.INTER_CUBIC
    return cv2.warpAffine(pixels, matrix, shape[::-1], flags=method, borderMode=border)


def blend(photo: np.ndarray, layer: np.ndarray, opacity: float, additive: bool = False) -> np.ndarray:
    """Alpha blending gives (1 - a) * photo + a * colour. Additive blending, the report's, gives photo + a * colour."""
    marked = photo.copy()
    for top in range(0, len(photo), STRIP):
        strip, part = marked[top : top + STRIP], layer[top : top + STRIP]
        alpha = cv2.cvtColor(part[..., 3], cv2.COLOR_GRAY2RGB)
        color = np.minimum(cv2.cvtColor(part, cv2.COLOR_RGBA2RGB), alpha)  # cubic resampling can overshoot
        hidden = 0 if additive else strip * (alpha * np.float32(1 / 255))
        strip[:] = np.rint(strip + np.float32(opacity) * (color - hidden)).clip(0, 255)
    return marked
