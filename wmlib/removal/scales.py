"""Removal from coarse to fine. A reduced copy shows large marks whole; finer ones sharpen them and add small ones."""

import math
from typing import NamedTuple

import cv2
import keras
import numpy as np

from wmlib.models.remover import PRESENCE_CELL
from wmlib.removal import regions, repeats, tiles
from wmlib.removal.runner import NOTHING, Runner

COARSEST = 512  # pixels on the longer side
ONE_SCALE_UP_TO = 700
LARGEST_STEP = 3  # between scales; the restorer is trained on estimates this much too coarse
TILED_SHARE = 0.35  # a mark that is present in less of a tile is not searched for repeats
POOLED_UP_TO = 8_000_000  # pixels of a scale; in larger ones, a tile seldom holds two copies
CONTEXT = 32  # pixels around a mark that the restorer sees
TOUCHED = 6  # out of 255; a pixel that is less likely to be marked is copied


class Removal(NamedTuple):
    pixels: np.ndarray
    probability: np.ndarray  # uint8; where it is 0, the pixel is the input's

    @property
    def mask(self) -> np.ndarray:
        return self.probability > 0

    @property
    def verdict(self) -> str:
        share = np.count_nonzero(self.probability) / self.probability.size
        return f"mark found, {max(share, 0.001):.1%} of the picture restored" if share else "no mark found"


class _Restored(NamedTuple):
    box: tiles.Window  # within a tile
    estimate: np.ndarray


def remove(model: keras.Model, photo: np.ndarray, hint: np.ndarray | None = None) -> Removal:
    """Take the marks off an upright RGB array; with a boolean `hint`, only there."""
    runner = Runner.of(model)
    if model.name == "remover":
        coarser = None
        for shape in _reduced_shapes(photo.shape[:2]):
            coarser = _estimate_scale(
                runner, _shrunk(photo, shape), None if hint is None else _shrunk_hint(hint, shape), coarser
            )
        rendered = tiles.assemble(photo.shape, lambda window: _rendered(runner, photo, hint, coarser, window))
        result, probability = cv2.cvtColor(rendered, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rendered, 3)
        probability *= probability >= TOUCHED
    else:  # an autoencoder has no map, and redraws all that it is given
        result = tiles.assemble(photo.shape, lambda window: runner.generate(photo[window]), tile=512)
        probability = np.uint8(255) * (np.ones(photo.shape[:2], bool) if hint is None else hint)
    return Removal(cv2.copyTo(result, probability, photo.copy()), probability)


def _reduced_shapes(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Coarsest first, in equal steps, without the photo's own shape."""
    ratio = max(shape) / COARSEST
    count = math.ceil(math.log(ratio, LARGEST_STEP)) if max(shape) > ONE_SCALE_UP_TO else 0
    factors = (ratio ** (level / count) for level in range(count, 0, -1))
    return [(math.ceil(shape[0] / factor), math.ceil(shape[1] / factor)) for factor in factors]


def _shrunk(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA)


def _shrunk_hint(hint: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return _shrunk(hint * np.uint8(255), shape) > 0


def _estimate_scale(
    runner: Runner, photo: np.ndarray, hint: np.ndarray | None, coarser: np.ndarray | None
) -> np.ndarray | None:
    """The estimate for a whole reduced copy; None if it has no mark."""

    def in_tile(window: tiles.Window) -> np.ndarray:
        estimate = np.tile(NOTHING, (*photo[window].shape[:2], 1))
        if restored := _estimate(runner, photo, hint, coarser, window):
            estimate[restored.box] = restored.estimate
        return estimate

    estimate = tiles.assemble(photo.shape, in_tile)
    return estimate if estimate[..., 0].max() > 0 else None


def _rendered(
    runner: Runner, photo: np.ndarray, hint: np.ndarray | None, coarser: np.ndarray | None, window: tiles.Window
) -> np.ndarray:
    rendered = cv2.merge([photo[window], np.zeros_like(photo[window][..., 0])])
    if restored := _estimate(runner, photo, hint, coarser, window):
        rendered[restored.box] = runner.render(photo[window][restored.box], restored.estimate)
    return rendered


def _estimate(
    runner: Runner, photo: np.ndarray, hint: np.ndarray | None, coarser: np.ndarray | None, window: tiles.Window
) -> _Restored | None:
    """Find and restore in one tile, drawing on the coarser scale's estimate. None if it has no mark."""
    pixels = photo[window]
    height, width = pixels.shape[:2]
    hints = np.zeros((height, width, 1), np.uint8) if hint is None else hint[window][..., None] * np.uint8(255)
    if hint is not None and not hints.any():
        return None
    found, presence = runner.find(pixels, hints)
    kept, vouched = np.zeros((height, width), bool), np.full(presence.shape[:2], hint is not None)
    if coarser is not None and (coarse := _enlarged(coarser, photo.shape, window))[..., 0].max() > 0:
        found, kept = _merged(found, coarse), coarse[..., 0] > NOTHING[0] + 1
        corners = kept[::PRESENCE_CELL, ::PRESENCE_CELL]
        vouched[: corners.shape[0], : corners.shape[1]] |= corners
    cells = regions.confirmed(presence[..., 0], photo, lambda: runner.look_again(pixels, hints)[..., 0], vouched)
    kept |= cells.repeat(PRESENCE_CELL, 0).repeat(PRESENCE_CELL, 1)[:height, :width]
    if kept.mean() > TILED_SHARE and photo[..., 0].size <= POOLED_UP_TO:
        found, alone = repeats.pooled(found), found
        if found is not alone:  # copies that only the others prove
            kept = kept | (cv2.dilate(cv2.extractChannel(found, 0), np.ones((9, 9), np.uint8)) > 0)
    kept = kept if hint is None else hint[window]  # a hint is proof enough
    return _restored(runner, pixels, found, kept) if kept.any() else None


def _restored(runner: Runner, pixels: np.ndarray, found: np.ndarray, kept: np.ndarray) -> _Restored:
    """Run the restorer on the box around the kept pixels, and no further."""
    left, top, width, height = cv2.boundingRect(kept.astype(np.uint8))
    # The restorer has learnt the finder's errors by their place on its grid. Off the grid, it loses up to 1 dB.
    first_row, first_column = (max(edge - CONTEXT, 0) // PRESENCE_CELL * PRESENCE_CELL for edge in (top, left))
    box = np.s_[first_row : top + height + CONTEXT, first_column : left + width + CONTEXT]
    return _Restored(box, runner.restore(pixels[box], found[box], kept[box][..., None]))


def _enlarged(estimate: np.ndarray, shape: tuple[int, ...], window: tiles.Window) -> np.ndarray:
    """One window of the estimate, as if all of it were resized to `shape`."""
    (rows, columns), (down, across) = window, np.divide(estimate.shape[:2], shape[:2])
    matrix = np.array([[across, 0, (columns.start + 0.5) * across - 0.5], [0, down, (rows.start + 0.5) * down - 0.5]])
    size, flags = (columns.stop - columns.start, rows.stop - rows.start), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(estimate, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _merged(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Trust the finer estimate, except around marks of which it misses much that the coarser one sees."""
    # Small letters blur into blobs at the coarser scale, and the gaps between them are no misses.
    near = cv2.dilate(cv2.extractChannel(fine, 0), np.ones((7, 7), np.uint8))
    seen, found = map(repeats.probability, (coarse[::3, ::3, 0], near[::3, ::3]))  # every third pixel is enough
    share = cv2.blur(np.maximum(seen - found, 0), (21, 21)) / (cv2.blur(seen, (21, 21)) + 0.01)
    weight = cv2.resize(np.minimum(share / 0.15, 1), near.shape[::-1])
    return cv2.blendLinear(coarse, fine, weight, 1 - weight)
