"""Work through a large picture in overlapping tiles, so that memory stays bounded and no seam shows."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

TILE = 1024
OVERLAP = 96
DISCARD = 32  # a network sees too little at a tile's edge
AT_ONCE = 2  # tiles; one keeps the cores busy while the other is between networks

Window = tuple[slice, slice]


def spans(length: int, tile: int) -> list[slice]:
    """As few spans as cover `length`, about equally long."""
    count = max(1, math.ceil((length - OVERLAP) / (tile - OVERLAP)))
    # Starts on the network's own grid keep a pixel's result the same in both tiles that hold it.
    stride = math.ceil(max(1, length - OVERLAP) / count / 32) * 32
    return [slice(start, min(length, start + stride + OVERLAP)) for start in range(0, max(1, length - OVERLAP), stride)]


def assemble(shape: tuple[int, ...], compute: Callable[[Window], np.ndarray], tile: int = TILE) -> np.ndarray:
    """Join `compute(window)` over all windows of a picture, fading each tile into those above and to its left."""
    rows, columns = spans(shape[0], tile), spans(shape[1], tile)
    if len(rows) == len(columns) == 1:
        return compute((rows[0], columns[0]))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = pool.map(compute, product(rows, columns))
        return _join(rows, 0, lambda: _join(columns, 1, lambda: next(results)))


def _join(parts: list[slice], axis: int, following: Callable[[], np.ndarray]) -> np.ndarray:
    first = following()
    if len(parts) == 1:
        return first
    joined = np.empty((*first.shape[:axis], parts[-1].stop, *first.shape[axis + 1 :]), first.dtype)
    along = joined.swapaxes(0, axis)
    along[parts[0]] = first.swapaxes(0, axis)
    fade = ((np.arange(OVERLAP, dtype=np.float32) - DISCARD) / (OVERLAP - 2 * DISCARD)).clip(0, 1)[:, None, None]
    for part in parts[1:]:
        new, shared = following().swapaxes(0, axis), slice(part.start, part.start + OVERLAP)
        mixed = along[shared] * (1 - fade) + new[:OVERLAP] * fade
        along[shared] = mixed.round() if joined.dtype == np.uint8 else mixed
        along[shared.stop : part.stop] = new[OVERLAP:]
    return joined
