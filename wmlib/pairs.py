"""Seeded pairs of marked and clean pictures. A pair depends only on its seed and number, so any run can be replayed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from wmlib import images, pages, scenes
from wmlib.errors import WmlibError
from wmlib.marks import hardening, layers
from wmlib.marks.assets import Assets, log_uniform, pick
from wmlib.marks.designs import Rng
from wmlib.marks.kinds import KINDS, Overlay

REPORT_SIDE = 448
MARKED_ALPHA = 0.04  # a pixel counts as marked from this opacity on
VARIED = {
    "clean": 13,
    "text": 21,
    "logo": 28,
    "tiled": 16,
    "corner": 5,
    "additive": 9,
    "band": 3,
    "lines": 2,
    "opaque": 3,
}
MIXES: dict[str, Mapping[str, float]] = {
    "varied": VARIED,
    "easy": {"text": 4, "tiled": 3, "corner": 1, "additive": 1, "logo": 1},
    "report": {"additive": 1},
    # A mark covers far more of a small crop than of a whole picture, so these add crops that miss it.
    "report, half clean": {"additive": 1, "clean": 1},
    "report, mostly clean": {"additive": 1, "clean": 3},
    "own": {**VARIED, "clean": 46, "own": 200},
}

# Pairs draw on a window that slides over the photos, so that one decoding serves several and memory stays flat.
WINDOW = 128
PAIRS_PER_PHOTO = 6
PAIRS_PER_PAGE = 120


class Pair(NamedTuple):
    marked: np.ndarray  # uint8, side × side × 3
    clean: np.ndarray
    alpha: np.ndarray  # float32, side × side: the mark's opacity
    hint: np.ndarray  # bool: a rough region such as a user would draw; mostly empty
    kind: str

    @property
    def mask(self) -> np.ndarray:
        return self.alpha >= MARKED_ALPHA


class Pairs:
    """An endless, numbered supply of square pairs.

    `marks` is a mix ("varied", "report", "own") or one kind of mark. With `augment`, backgrounds include recoloured
    photos, signs and made-up screenshots, and some pairs are resized or saved as JPEG after marking. Without it,
    a pair is a crop of the photo at 448×448, as in the report.
    """

    def __init__(
        self,
        photos: Sequence[Path],
        side: int = REPORT_SIDE,
        marks: str = "varied",
        *,
        augment: bool = False,
        assets: Assets | None = None,
        seed: int = 0,
    ) -> None:
        if not photos:
            raise WmlibError("there are no photos to make pairs from")
        if marks not in MIXES and marks not in KINDS:
            raise WmlibError(f"unknown marks {marks!r}: choose from {', '.join({**MIXES, **KINDS})}")
        self.photos, self.side, self.augment, self.seed = photos, side, augment, seed
        self.mix = MIXES.get(marks, {marks: 1})
        self.assets = assets or Assets.gather()
        if "own" in self.mix and not (self.assets.own_logo or self.assets.own_text):
            raise WmlibError('marks "own" need a logo or text')
        self._order = np.random.default_rng(seed).permutation(len(photos))

    def __getitem__(self, number: int) -> Pair:
        rng = np.random.default_rng([self.seed, number])
        shares = np.array(list(self.mix.values()))
        kind = str(rng.choice(list(self.mix), p=shares / shares.sum()))
        drawn_side = (
            round(self.side * log_uniform(rng, 0.6, 1.5)) if self.augment and rng.random() < 0.22 else self.side
        )
        clean = self._background(rng, number, kind, drawn_side)
        marked, alpha = _blended(clean, KINDS[kind](rng, self.assets, drawn_side))
        if drawn_side != self.side:
            marked, clean, alpha = (scenes.resize(picture, self.side) for picture in (marked, clean, alpha))
        if self.augment and rng.random() < 0.3:
            quality = int(rng.integers(60, 96))
            marked, clean = through_jpeg(marked, quality), through_jpeg(clean, quality)
        hinted = kind == "opaque" or (self.augment and rng.random() < 0.06)
        hint = _rough_region(rng, alpha >= MARKED_ALPHA) if hinted else np.zeros(alpha.shape, bool)
        return Pair(marked, clean, alpha.clip(0, 1), hint, kind)

    def take(self, count: int) -> list[Pair]:
        """`count` pairs, spread over the photos."""
        return [self[number * PAIRS_PER_PHOTO] for number in range(count)]

    def _background(self, rng: Rng, number: int, kind: str, side: int) -> np.ndarray:
        position = number // PAIRS_PER_PHOTO + rng.integers(WINDOW)
        photo = _read(self.photos[self._order[position % len(self._order)]], square=not self.augment)
        if not self.augment:
            return scenes.crop(rng, photo, side)
        # On a page, a solid signature could not be told from the page's own text.
        if rng.random() < {"clean": 0.4, "opaque": 0.4, "corner": 0, "additive": 0}.get(kind, 0.11):
            page = pages.real(pick(rng, self.assets.screens)) if self.assets.screens and rng.random() < 0.6 else None
            if page is None:
                page = pages.page(self.assets, self.seed * 2**32 + number // PAIRS_PER_PAGE + int(rng.integers(24)))
            scene = scenes.page_scene(rng, page, side)
            scene = scenes.with_inset(rng, scene, photo) if rng.random() < 0.25 else scene
            illustrated = rng.random() < (0.35 if kind == "clean" else 0.1)
            return scenes.with_artwork(rng, self.assets, scene) if illustrated else scene
        scene = scenes.photo_scene(rng, photo, side)
        if rng.random() < (0.1 if kind == "clean" else 0.025):
            return scenes.with_pattern(rng, scene)
        return (
            scenes.with_object(rng, self.assets, scene) if rng.random() < (0.3 if kind == "clean" else 0.06) else scene
        )


@lru_cache(2 * WINDOW)
def _read(path: Path, square: bool) -> np.ndarray:
    photo = images.read_rgb(path, 768)
    return scenes.resize(photo, REPORT_SIDE) if square else photo


def _blended(clean: np.ndarray, overlay: Overlay) -> tuple[np.ndarray, np.ndarray]:
    """The marked picture, and how much of each pixel is hidden."""
    layer, opacity, additive, hardened = overlay
    if hardened:
        marked = hardening.blend(clean, layer, hardening.visibility(clean, layer, opacity))
        return marked, hardening.coverage(layer) * np.float32(1 / 255)
    return layers.blend(clean, layer, opacity, additive), layer[..., 3] * np.float32(opacity / 255)


def through_jpeg(picture: np.ndarray, quality: int) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def _rough_region(rng: Rng, mask: np.ndarray) -> np.ndarray:
    """A loose box or a brush stroke over the mark. Without a mark, any box: users miss, too."""
    ink = mask.astype(np.uint8)
    if ink.any() and rng.random() < 0.3:
        return cv2.dilate(ink, np.ones((int(rng.integers(1, 25)),) * 2, np.uint8)) > 0
    left, top, width, height = cv2.boundingRect(ink) if ink.any() else rng.integers(len(mask), size=4)
    slack = rng.integers(0, 28, 4)
    region = np.zeros_like(mask)
    region[max(0, top - slack[0]) : top + height + slack[1], max(0, left - slack[2]) : left + width + slack[3]] = True
    return region


def stack(pairs: Iterable[Pair]) -> dict[str, np.ndarray]:
    """A batch for a network: float32 arrays of shape (pairs, side, side, channels), with values in [0, 1]."""
    marked, clean, alpha, hint, kinds = (np.stack(field) for field in zip(*pairs, strict=True))
    return {
        "marked": marked * np.float32(1 / 255),
        "clean": clean * np.float32(1 / 255),
        "alpha": alpha[..., None],
        "hint": hint[..., None].astype(np.float32),
        "additive": (kinds == "additive").astype(np.float32)[:, None, None, None],
    }
