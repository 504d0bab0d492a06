"""Choosing a palette for an edited picture, so that the pixels it had before keep their colours."""

import numpy as np

SAMPLE, ROUNDS = 50_000, 10  # pixels and steps of k-means
TOO_FAR = 20  # RMS levels; new pixels that the old palette fits worse than this would show in the wrong colour


def indexed(pixels: np.ndarray, old: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `slots` colours, and an index for each of the Nx3 pixels. Old colours that are still in use stay."""
    packing = np.array([1 << 16, 1 << 8, 1])
    codes, first, places, counts = np.unique_all(pixels @ packing)
    used, is_new = pixels[first], ~np.isin(codes, old @ packing)
    if len(used) <= slots:
        return used, places
    colors = _filled_up(used[~is_new], pixels[is_new[places]], slots)
    distances, nearest = _nearest(colors, used)
    if len(old) and np.average(distances[is_new] ** 2 / 3, weights=counts[is_new]) > TOO_FAR**2:
        return indexed(pixels, old[:0], slots)
    return colors, nearest[places]


def _filled_up(fixed: np.ndarray, pixels: np.ndarray, slots: int) -> np.ndarray:
    """Add the colours that serve `pixels` best, by a k-means in which the `fixed` ones cannot move."""
    rng = np.random.default_rng(0)
    sample, seeds = rng.choice(pixels, SAMPLE).astype(np.float32), list(fixed)
    errors = _nearest(fixed, sample)[0].clip(max=1000) ** 2  # infinite without any colour
    while len(seeds) < slots and errors.any():
        seeds.append(rng.choice(sample, p=errors / errors.sum()))
        errors = np.minimum(errors, np.square(sample - seeds[-1]) @ np.ones(3))
    colors = np.array(seeds, np.float32)
    for _ in range(ROUNDS):
        nearest = _nearest(colors, sample)[1]
        sizes, *sums = (np.bincount(nearest, weights, len(colors)) for weights in (None, *sample.T))
        moving = (sizes > 0) & (np.arange(len(colors)) >= len(fixed))
        colors[moving] = np.transpose(sums)[moving] / sizes[moving, None]
    return colors.round().astype(np.uint8)


def _nearest(colors: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree  # slow to import, and only GIFs need it

    return KDTree(colors).query(pixels)
