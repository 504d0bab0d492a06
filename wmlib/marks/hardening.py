"""Making a mark costly to remove, without making it more visible.

A translucent mark keeps the photo under it, only dimmed, so an attack can amplify it again. A hardened mark looks
translucent but is solid: what shines through is a guess made from its surroundings, and the real detail is gone.
"""

import bisect
import math

import cv2
import numpy as np

from wmlib.marks import layers

Window = tuple[slice, slice]

WORKING_SIDE = 400  # choices are made on every n-th pixel, about this many across
RIM = 0.004  # the wipe reaches beyond the outline by half a stroke, and at most this share of the longer side
WIPED_SHARE = 0.6  # of the squared visibility, at most; the rest is the tint that makes the mark legible
FROSTS = np.geomspace(24, 0.6, 63)  # blurs, in working pixels, for when a whole wipe would show too much
REACH = 0.3  # how far a mark may move, as a share of the picture's width and height
EDGE = 0.03  # and how near it may come to the edge


def moved(photo: np.ndarray, layer: np.ndarray, opacity: float) -> np.ndarray:
    """Move a central mark to where it hides the most detail and still stands out."""
    step = _step(photo)
    left, top, width, height = cv2.boundingRect(wipe := coverage(layer))
    box = np.s_[top : top + height, left : left + width]
    small, thin, wipe = (_floats(pixels[::step, ::step]) for pixels in (photo, layer[box], wipe[box]))
    alpha = thin[..., 3] / 255
    if not alpha.any():
        return layer

    def under_mark(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(values, weights, cv2.TM_CCORR)  # a weighted sum for each place

    half_stroke = cv2.distanceTransform(np.pad(wipe > 0, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    # A median keeps clean edges, which are easy to continue under a mark and so count as no detail.
    smooth = _floats(cv2.medianBlur(small.astype(np.uint8), 2 * round(1.5 * min(half_stroke, 24)) + 1))
    detail = under_mark(np.square(small - smooth).sum(axis=2), (wipe / 255) ** 2)
    budget = visibility(photo, layer, opacity) / step**2 + 1
    color = thin[..., :3].sum(axis=(0, 1)) / alpha.sum()
    own_contrast = np.square(thin[..., :3] - alpha[..., None] * color).sum()  # between a logo's colours
    contrast = np.square(smooth - color).sum(axis=2) * np.square(alpha).sum() + own_contrast
    legible = under_mark(
        (contrast / (2 * budget)).clip(0, 1), alpha / alpha.sum()
    )  # no letter may land on its own colour
    down, across = (_distances(places, side) for places, side in zip(detail.shape, small.shape, strict=False))
    distance = np.maximum.outer(down, across)
    # Detail counts beyond what the wipe may use up, since an attacker can guess part of it.
    worth = (detail / budget + 1e-3).clip(0, 1) * legible.clip(1e-3, 1) ** 6
    row, column = np.unravel_index(np.argmax(worth * np.where(distance <= 1, 1 - 0.2 * distance**2, -1)), worth.shape)
    top, left = min(int(row) * step, len(layer) - height), min(int(column) * step, layer.shape[1] - width)
    result = np.zeros_like(layer)
    result[top : top + height, left : left + width] = layer[box]
    return result


def visibility(photo: np.ndarray, layer: np.ndarray, opacity: float) -> float:
    """About how much a plain mark changes the photo: the sum of the squared differences."""
    window, step = _around(cv2.extractChannel(layer, 3))
    small, thin = (_floats(pixels[window][::step, ::step]) for pixels in (photo, layer))
    return float(np.square(opacity * step * _tint(small, thin)).sum())


def blend(photo: np.ndarray, layer: np.ndarray, target: float) -> np.ndarray:
    """Wipe the photo under the mark, then tint that just enough to reach the `target` visibility."""
    window, step = _around(wipe := coverage(layer))
    small, thin, thin_wipe = (_floats(pixels[window][::step, ::step]) for pixels in (photo, layer, wipe))
    budget = target / step**2
    backdrop = _backdrop(small, thin_wipe, WIPED_SHARE * budget)
    if backdrop is None:  # a mark this faint cannot hide anything
        return layers.blend(photo, layer, _opacity(0 * small, _tint(small, thin), budget))
    marked, (height, width) = photo.copy(), photo[window].shape[:2]
    backdrop = cv2.resize(np.rint(backdrop).astype(np.uint8), (width, height), interpolation=cv2.INTER_LINEAR)
    weight = wipe[window] * np.float32(1 / 255)
    wiped = cv2.blendLinear(backdrop, photo[window], weight, 1 - weight)
    small_wiped = _floats(wiped[::step, ::step])
    marked[window] = layers.blend(wiped, layer[window], _opacity(small_wiped - small, _tint(small_wiped, thin), budget))
    return marked


def coverage(layer: np.ndarray) -> np.ndarray:
    """How much of each pixel is wiped, out of 255: all that the mark touches, and a narrow rim that fades out."""
    alpha = cv2.extractChannel(layer, 3)
    outline = cv2.norm(alpha[1:], alpha[:-1], cv2.NORM_L1) + cv2.norm(alpha[:, 1:], alpha[:, :-1], cv2.NORM_L1)
    half_stroke = cv2.norm(alpha, cv2.NORM_L1) / max(outline / 1.27, 1)  # steps overstate a slanted outline by 4 / π
    rim = max(1, math.ceil(min(half_stroke, RIM * max(alpha.shape)) - 0.25))
    return cv2.convertScaleAbs(np.maximum(cv2.blur(alpha, (2 * rim + 1,) * 2), alpha), alpha=6)


def guessed(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fill all that is not `known` smoothly from what is, by way of ever smaller copies."""

    def fill(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if max(weight.shape) == 1:
            return weighted / weight if weight.any() else weighted + picture.mean(axis=(0, 1))
        coarse = cv2.pyrUp(fill(cv2.pyrDown(weighted), cv2.pyrDown(weight)), dstsize=weight.shape[::-1])
        trust = np.minimum(1, 2 * weight)[..., None]
        return trust * weighted / np.maximum(weight, 1e-6)[..., None] + (1 - trust) * coarse

    return fill(picture * known[..., None], _floats(known))


def _backdrop(small: np.ndarray, wipe: np.ndarray, allowed: float) -> np.ndarray | None:
    """What shows through the mark: whatever gives least away within the `allowed` squared error."""

    def fits(backdrop: np.ndarray) -> bool:
        return bool(np.square(wipe[..., None] / 255 * (backdrop - small)).sum() <= allowed)

    def frosted(blur: float) -> np.ndarray:
        return cv2.GaussianBlur(small, (0, 0), blur)

    if fits(guess := guessed(small, wipe == 0)):
        return guess
    strongest = bisect.bisect_left(FROSTS, True, key=lambda blur: fits(frosted(blur)))
    return frosted(FROSTS[strongest]) if strongest < len(FROSTS) else None


def _opacity(lost: np.ndarray, tint: np.ndarray, budget: float) -> float:
    """Solve |lost + opacity * tint|² = budget."""
    a, b, c = (float(np.vdot(x, y)) for x, y in ((tint, tint), (lost, tint), (lost, lost)))
    return min(1, max(0, (math.sqrt(max(0, b * b + a * (budget - c))) - b) / a)) if a else 1


def _tint(small: np.ndarray, thin: np.ndarray) -> np.ndarray:
    """What the mark at full opacity would add to each pixel."""
    return np.minimum(thin[..., :3], thin[..., 3:]) - small * thin[..., 3:] / 255


def _distances(places: int, side: int) -> np.ndarray:
    """How far each place along one side lies from the middle; 1 is as far as a mark may go."""
    middle = (places - 1) / 2
    return abs(np.arange(places) - middle) / max(0.5, min(REACH * side, middle - EDGE * side))


def _around(alpha: np.ndarray) -> tuple[Window, int]:
    """The mark with some of its surroundings, and the step between working pixels there."""
    left, top, width, height = cv2.boundingRect(alpha)
    margin = 4 + max(width, height) // 32
    window = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
    return window, _step(alpha[window])


def _step(picture: np.ndarray) -> int:
    return max(1, max(picture.shape[:2]) // WORKING_SIDE)


def _floats(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels, np.float32)
