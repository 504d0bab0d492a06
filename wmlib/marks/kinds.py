"""The kinds of random mark. Sizes are in pixels and suit a 448 px picture; a smaller square is a crop of one."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from wmlib.marks import designs, layers, stamps
from wmlib.marks.assets import Assets, log_uniform, pick
from wmlib.marks.designs import Rng


class Overlay(NamedTuple):
    layer: np.ndarray
    opacity: float
    additive: bool = False
    hardened: bool = False


def _opacity(rng: Rng) -> float:
    return rng.uniform(0.25, 0.7) if rng.random() < 0.75 else rng.uniform(0.12, 0.88)


def _angle(rng: Rng, upright: float) -> float:
    return 0 if rng.random() < upright else rng.uniform(-50, 50) if rng.random() < 0.7 else rng.uniform(-180, 180)


def _anywhere(rng: Rng, stamp: Image.Image, side: int, angle: float) -> np.ndarray:
    """Place the stamp so that the square shows a good part of it: any part, when the stamp is the larger."""
    if rng.random() < 0.05:
        stamp = ImageOps.mirror(stamp)
    overhang = np.maximum(np.array(stamp.size) - 0.6 * side, 0) * rng.uniform(-0.5, 0.5, 2)
    x, y = rng.uniform(0.3, 0.7, 2) * side + cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] @ overhang
    return layers.place(stamp, (side, side), (x, y), angle)


def _lines(rng: Rng, side: int, ink: stamps.Color, angle: float) -> np.ndarray:
    """Parallel lines or a grid."""
    period, width = int(rng.uniform(50, 220)), pick(rng, [1, 1, 2, 2, 3, 4, 6])
    cell = np.zeros((period, period), np.uint8)
    cell[:width] = 255
    cell[:, : width * rng.integers(2)] = 255
    x, y = rng.uniform(0, side, 2)
    return layers.tile(stamps.filled(Image.fromarray(cell), ink), (side, side), (x, y), angle, (0, 0), 0)


def clean(rng: Rng, assets: Assets, side: int) -> Overlay:
    return Overlay(np.zeros((side, side, 4), np.uint8), 0)


def text(rng: Rng, assets: Assets, side: int) -> Overlay:
    size = log_uniform(rng, 22, 100) if rng.random() < 0.8 else log_uniform(rng, 12, 180)
    size = min(size, side * rng.uniform(0.2, 0.6))
    return Overlay(_anywhere(rng, designs.lettering(rng, assets, size), side, _angle(rng, 0.45)), _opacity(rng))


def logo(rng: Rng, assets: Assets, side: int) -> Overlay:
    size = rng.uniform(60, 260) if rng.random() < 0.75 else log_uniform(rng, 24, 380)
    size = min(size, side * rng.uniform(0.6, 1.15))  # the inside of a logo, seen alone, cannot be told from a photo
    stamp = designs.logo(rng, assets, size)
    if rng.random() < 0.25:  # stretched to fit a box
        stamp = stamp.resize(tuple(round(size * share) for share in rng.permutation([1, rng.uniform(0.3, 1)])))
    return Overlay(_anywhere(rng, stamp, side, _angle(rng, 0.45)), _opacity(rng))


def _tiled(rng: Rng, stamp: Image.Image, side: int) -> Overlay:
    gap = (int(log_uniform(rng, 12, 110)), int(log_uniform(rng, 12, 110)))
    x, y = rng.uniform(0, side, 2)
    angle = _angle(rng, 0.2)
    layer = layers.tile(stamp, (side, side), (x, y), angle, gap, pick(rng, [0, 0.5, 0.5, rng.random()]))
    if rng.random() < 0.1:
        layer = np.maximum(layer, _lines(rng, side, stamps.WHITE, angle))
    return Overlay(layer, rng.uniform(0.12, 0.62))


def tiled(rng: Rng, assets: Assets, side: int) -> Overlay:
    if rng.random() < 0.12:
        return _tiled(rng, designs.logo(rng, assets, rng.uniform(28, 100)), side)
    return _tiled(rng, designs.lettering(rng, assets, log_uniform(rng, 13, 52), white=0.5), side)


def _in_corner(rng: Rng, stamp: Image.Image, side: int) -> Overlay:
    inset = np.array(stamp.size) / 2 + rng.uniform(3, 26, 2)
    x, y = np.where(rng.random(2) < (0.6, 0.75), side - inset, inset)
    return Overlay(layers.place(stamp, (side, side), (x, y)), min(1, rng.uniform(0.7, 1.06)))


def corner(rng: Rng, assets: Assets, side: int) -> Overlay:
    """A near-opaque signature."""
    if rng.random() < 0.1:
        return _in_corner(rng, designs.logo(rng, assets, rng.uniform(20, 56)), side)
    return _in_corner(rng, designs.lettering(rng, assets, log_uniform(rng, 11, 36), white=0.55), side)


def lines(rng: Rng, assets: Assets, side: int) -> Overlay:
    return Overlay(_lines(rng, side, designs.color(rng, 0.6), pick(rng, [45, rng.uniform(10, 80)])), _opacity(rng))


def band(rng: Rng, assets: Assets, side: int) -> Overlay:
    """Lettering on a translucent band across the picture."""
    size, (ink, paper) = (
        log_uniform(rng, 14, 60),
        pick(rng, [(stamps.WHITE, stamps.BLACK), (stamps.BLACK, stamps.WHITE)]),
    )
    stamp = designs.plain_lettering(rng, assets, size, pick(rng, [ink, ink, designs.color(rng)]))
    margin = (2 * side, round(size * rng.uniform(0.2, 0.8)))
    stamp = stamps.on_plate(stamp, pick(rng, [paper, paper, designs.color(rng, 0)]), rng.uniform(0.4, 0.9), margin, 0)
    x, y = rng.uniform(0.1, 0.9, 2) * side
    return Overlay(layers.place(stamp, (side, side), (x, y), _angle(rng, 0.75)), rng.uniform(0.35, 0.85))


def opaque(rng: Rng, assets: Assets, side: int) -> Overlay:
    """Solid lettering anywhere. Only a hint can tell it from the picture's own text."""
    stamp = designs.lettering(rng, assets, log_uniform(rng, 12, 56))
    return Overlay(_anywhere(rng, stamp, side, _angle(rng, 0.7)), min(1, rng.uniform(0.8, 1.2)))


def additive(rng: Rng, assets: Assets, side: int) -> Overlay:
    """The report's mark: white text, sometimes with lines, turned 0-70°, flipped at random and added at 0.5-0.65."""
    angle = rng.uniform(0, 70)
    layer = _anywhere(rng, designs.plain_lettering(rng, assets, log_uniform(rng, 26, 110), stamps.WHITE), side, angle)
    if rng.random() < 0.4:
        layer = np.maximum(layer, _lines(rng, side, stamps.WHITE, pick(rng, [angle, rng.uniform(0, 90)])))
    layer = layer[:: pick(rng, [1, -1]), :: pick(rng, [1, -1])]
    return Overlay(np.ascontiguousarray(layer), rng.uniform(0.5, 0.65), additive=True)


def own(rng: Rng, assets: Assets, side: int) -> Overlay:
    """The user's own logo or text: alone, tiled or in a corner."""
    layout = pick(rng, ["alone"] * 8 + ["tiled", "corner"])
    size = rng.uniform(50, 280) if layout == "alone" else rng.uniform(32, 100)
    if assets.own_logo:
        stamp = stamps.logo(assets.own_logo, 512)
        stamp = stamps.scaled(stamp, size / max(stamp.size))
    else:
        stamp = designs.lettering(rng, assets, size / 3, words=assets.own_text)
    if layout == "alone":
        return Overlay(_anywhere(rng, stamp, side, _angle(rng, 0.7)), _opacity(rng))
    return (_tiled if layout == "tiled" else _in_corner)(rng, stamp, side)


def hardened(rng: Rng, assets: Assets, side: int) -> Overlay:
    """What an attacker would train on: text and logos, or the owner's own, as `--harden` blends them."""
    kind = own if assets.own_logo or assets.own_text else pick(rng, [text, text, logo, tiled])
    return kind(rng, assets, side)._replace(hardened=True)


KINDS: dict[str, Callable[[Rng, Assets, int], Overlay]] = {
    kind.__name__: kind for kind in (clean, text, logo, tiled, corner, lines, band, opaque, additive, own, hardened)
}
