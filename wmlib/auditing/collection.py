"""The collection attack: what many photos have in common is the mark.

After Dekel et al., "On the Effectiveness of Visible Watermarks", CVPR 2017. A marked pixel is
`transparency * photo + ink`, and neighbouring pixels of a photo are mostly alike. So what differs between two
neighbours in photo after photo is a step in the mark, and summing the steps (Poisson reconstruction) gives the mark.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

Box = tuple[int, int, int, int]  # left, top, width, height; it may reach beyond the photo

WITNESSES = 5  # photos that must show a pixel before anything is concluded about it
RIM = 6  # pixels between a mark and its box
STEP, AGREEMENT = 5, 0.75  # an edge of a tile is a step of over 5 levels in 75% of the photos
TOLERANCES = (12, 4, 1.5)  # levels; each round of the fit listens to fewer, smoother photos
SOLID = 0.07  # below this transparency too little of the photo is left to amplify


class Estimate(NamedTuple):
    transparency: np.ndarray  # height × width × 1: one minus the opacity
    ink: np.ndarray  # height × width × 3: opacity times colour, from 0 to 255


def estimate(marked: list[np.ndarray], boxes: list[Box], tiled: bool = False) -> Estimate:
    """Work out the mark from photos that carry it at one place in equal boxes, clear of their rim unless tiled."""
    width, height = boxes[0][2:]
    stack = np.zeros((len(marked), height, width, 3), np.uint8)
    seen = np.zeros(stack.shape[:3], bool)
    for index, (photo, box) in enumerate(zip(marked, boxes, strict=True)):
        in_photo, in_box = _overlap(photo, box)
        stack[index][in_box], seen[index][in_box] = photo[in_photo], True
    known = seen.sum(axis=0) >= WITNESSES
    inside = known & (_outline(stack, seen, known) if tiled else np.pad(known[RIM:-RIM, RIM:-RIM], RIM))
    if not inside.any():
        return Estimate(np.ones((height, width, 1)), np.zeros((height, width, 3)))
    transparency, ink = _matte(stack.reshape(len(stack), -1, 3), seen.reshape(len(stack), -1), inside, known)
    return Estimate(transparency.reshape(height, width, 1), ink.reshape(height, width, 3))


def invert(marked: np.ndarray, box: Box, mark: Estimate) -> np.ndarray:
    """Undo the blend, and paint over the parts where the mark is solid."""
    in_photo, in_box = _overlap(marked, box)
    transparency = mark.transparency[in_box]
    result, solid = marked.copy(), np.zeros(marked.shape[:2], np.uint8)
    result[in_photo] = np.rint((marked[in_photo] - mark.ink[in_box]) / transparency).clip(0, 255)
    solid[in_photo] = transparency[..., 0] < SOLID
    return cv2.inpaint(result, solid, 3, cv2.INPAINT_TELEA) if solid.any() else result


def _overlap(photo: np.ndarray, box: Box) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """What photo and box share, as a window into each."""
    left, top, width, height = box
    y0, y1 = np.clip([top, top + height], 0, photo.shape[0])
    x0, x1 = np.clip([left, left + width], 0, photo.shape[1])
    return np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]


def _outline(stack: np.ndarray, seen: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where tiles may be: the edges that most photos share, and all that they enclose."""
    square, votes = np.ones((2, 2), np.uint8), np.zeros(known.shape, np.uint16)
    for photo in stack:
        step = cv2.morphologyEx(photo, cv2.MORPH_GRADIENT, square)
        votes += cv2.cvtColor(step, cv2.COLOR_RGB2GRAY) > STEP
    edges = cv2.dilate((votes > AGREEMENT * seen.sum(axis=0)).astype(np.uint8), np.ones((3, 3), np.uint8))
    quiet = (known & (edges == 0)).astype(np.uint8)
    count, labels, extents, _ = cv2.connectedComponentsWithStats(quiet, connectivity=4)
    if count == 1:
        return known
    background = 1 + np.argmax(extents[1:, cv2.CC_STAT_WIDTH] * extents[1:, cv2.CC_STAT_HEIGHT])
    return labels != background


def _matte(pixels: np.ndarray, seen: np.ndarray, inside: np.ndarray, known: np.ndarray) -> Estimate:
    """Transparency from how contrast changes between neighbours, then ink from how brightness does."""
    index = np.arange(inside.size).reshape(inside.shape)
    pairs = np.hstack([[index[:, :-1].ravel(), index[:, 1:].ravel()], [index[:-1].ravel(), index[1:].ravel()]])
    pairs = pairs[:, inside.ravel()[pairs].any(axis=0) & known.ravel()[pairs].all(axis=0)]
    parts = np.array_split(pairs, pairs.shape[1] // 512 + 1, axis=1)  # small enough for the processor's cache
    fits = [_fit(pixels.take(part, axis=1), seen[:, part[0]] & seen[:, part[1]]) for part in parts]
    means, spreads, trust = (np.concatenate(values, axis=-1) for values in zip(*fits, strict=True))
    contrasts = np.log(spreads[1] / spreads[0])[:, None]
    opacity = 1 - np.exp(_integrate(pairs, contrasts, trust, inside)).reshape(inside.shape)
    # Errors add up across empty stretches, so those are pinned to zero and the rest is solved again.
    strong = (opacity >= 0.2 * np.quantile(opacity[inside], 0.99)).astype(np.uint8)
    inside = inside & (cv2.dilate(strong, np.ones((5, 5), np.uint8)) > 0)
    transparency = np.exp(_integrate(pairs, contrasts, trust, inside)).clip(0.01, 1)
    ends = transparency[pairs]
    steps = means[1].T / ends[1] - means[0].T / ends[0]
    return Estimate(transparency, transparency * _integrate(pairs, steps, trust * ends.min(axis=0)[:, 0] ** 2, inside))


def _fit(pixels: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean and spread at both ends of each pair. As in a median, photos with an edge of their own hardly count."""
    values = np.ascontiguousarray(pixels.transpose(0, 1, 3, 2), np.float32)  # photo, end, channel, pair
    weights = seen.astype(np.float32)
    for tolerance in (*TOLERANCES, None):
        trust = weights.sum(axis=0) + 1e-9
        means = np.einsum("np,necp->ecp", weights / trust, values)
        centred = values - means
        spreads = np.sqrt(np.einsum("np,nep->ep", weights / trust, np.einsum("necp,necp->nep", centred, centred)) + 0.3)
        if tolerance:
            scales = spreads[::-1] / spreads.max(axis=0)
            misfit = centred[:, 0] * scales[0] - centred[:, 1] * scales[1]
            weights = seen / (1 + np.einsum("ncp,ncp->np", misfit, misfit) / (3 * tolerance**2))
    return means, spreads, trust


def _integrate(pairs: np.ndarray, steps: np.ndarray, weights: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Poisson reconstruction: the image that is 0 outside the mark and best fits the steps across the pairs."""
    count, unknown = pairs.shape[1], inside.ravel()
    entries = np.repeat([-1.0, 1.0], count), (np.tile(np.arange(count), 2), pairs.ravel())
    difference = sparse.csc_array(entries, shape=(count, inside.size))[:, unknown]
    weighted = difference.T * weights
    system = weighted @ difference + 1e-6 * sparse.eye_array(unknown.sum())  # solvable even for a cut-off region
    image = np.zeros((inside.size, steps.shape[1]))
    image[unknown] = splu(system.tocsc(), "MMD_AT_PLUS_A", options={"SymmetricMode": True}).solve(weighted @ steps)
    return image
