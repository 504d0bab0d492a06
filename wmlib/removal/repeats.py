"""The copies of a tiled mark are evidence for each other: what busy detail hides in one shows in the next."""

import math

import cv2
import numpy as np

MOST_COPIES = 12
LEAST_OVERLAP, TRUSTED_OVERLAP = 0.2, 0.3  # of the picture with its shifted self
LEAST_LIKENESS, NEARLY_THE_BEST = 0.3, 0.85  # a shift by one letter matches a little, too
SHORTEST = 13  # pixels
STREAKY = 0.6
SURE = 6  # logit; no copy's vote counts for more
Shift = tuple[int, int]  # down, across


def pooled(estimate: np.ndarray) -> np.ndarray:
    """Average an estimate over the copies of its mark. One that does not repeat is returned as it is."""
    own = cv2.extractChannel(estimate, 0)
    shifts = find(probability(own))
    if not shifts:
        return estimate
    votes = estimate.copy()
    votes[..., 0] = own.clip(-SURE, SURE)
    total, count = votes.copy(), np.ones(own.shape, np.float32)
    for down, across in shifts:
        here, there = _overlap(own.shape, down, across), _overlap(own.shape, -down, -across)
        total[here] += votes[there]
        count[here] += 1
    # What one place alone is sure of is another mark, such as a logo amid the tiles.
    agreed = cv2.dilate(cv2.extractChannel(total, 0) / count, np.ones((3, 3), np.uint8))
    alone = cv2.blur(((own > 1.5) & (agreed < -1)).astype(np.float32), (5, 5))
    kept = np.minimum(alone * 5, 1)
    return total * ((1 - kept) / count)[..., None] + votes * kept[..., None]


def find(mark_map: np.ndarray) -> list[Shift]:
    """The shortest shifts that lay a map upon itself, each with its opposite."""
    edges = mark_map - cv2.blur(mark_map, (9, 9))
    match = _autocorrelation(edges)
    middle, energy = match.shape[1] // 2, cv2.integral(edges * edges)
    whole = match[0, middle] + 1e-3
    peaks = (match == cv2.dilate(match, np.ones((15, 15), np.uint8))) & (match > whole * LEAST_LIKENESS * LEAST_OVERLAP)
    likeness, overlaps = {}, {}
    for row, column in np.argwhere(peaks):
        down, across = shift = int(row), int(column) - middle
        overlaps[shift] = (1 - down / edges.shape[0]) * (1 - abs(across) / edges.shape[1])
        if shift > (0, 0) and max(down, abs(across)) >= SHORTEST and overlaps[shift] > LEAST_OVERLAP:
            here, there = (_sum(energy, _overlap(edges.shape, sign * down, sign * across)) for sign in (1, -1))
            likeness[shift] = match[row, column] / np.sqrt(here * there + 1e-6)
    best = max((value for shift, value in likeness.items() if overlaps[shift] > TRUSTED_OVERLAP), default=1)
    # Lines match themselves after any shift along them, and seldom share the period of what lies between them.
    radius = np.hypot(*np.ogrid[: min(len(match), 2 * SHORTEST), -middle:middle])
    if match[: len(radius)][abs(radius - SHORTEST) < 2].max(initial=0) > STREAKY * best * whole:
        return []
    good = [shift for shift, value in likeness.items() if value > max(LEAST_LIKENESS, NEARLY_THE_BEST * best)]
    good = sorted(good, key=overlaps.__getitem__, reverse=True)[: MOST_COPIES // 2]
    return good + [(-down, -across) for down, across in good]


def _autocorrelation(plane: np.ndarray) -> np.ndarray:
    """For shifts of up to 70% of the size: down from the first row, and to either side of the middle column."""
    down, across = (cv2.getOptimalDFTSize(math.ceil(side * 1.7)) - side for side in plane.shape)
    spectrum = cv2.dft(cv2.copyMakeBorder(plane, 0, down, 0, across, cv2.BORDER_CONSTANT))
    match = cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True), flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    return np.hstack([match[:down, -across:], match[:down, :across]])


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _overlap(shape: tuple[int, ...], down: int, across: int) -> tuple[slice, slice]:
    return slice(max(down, 0), shape[0] + min(down, 0)), slice(max(across, 0), shape[1] + min(across, 0))


def _sum(integral: np.ndarray, window: tuple[slice, slice]) -> float:
    (top, bottom), (left, right) = ((part.start, part.stop) for part in window)
    return integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
