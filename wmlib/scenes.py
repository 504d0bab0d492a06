"""Backgrounds for training pairs. They teach the remover what is *not* a mark: crisp detail, signs and patterns."""

import cv2
import numpy as np
from PIL import Image

from wmlib.marks import designs, layers, stamps
from wmlib.marks.assets import Assets, log_uniform, pick
from wmlib.marks.designs import Rng


def crop(rng: Rng, picture: np.ndarray, side: int, zoom: float = 1) -> np.ndarray:
    """A random square, showing the picture at `zoom` times its size, or larger if it would not fill the square."""
    span = max(1, min(round(side / zoom), *picture.shape[:2]))
    top, left = (rng.integers(extent - span + 1) for extent in picture.shape[:2])
    return resize(picture[top : top + span, left : left + span], side)


def resize(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA if side < len(picture) else cv2.INTER_CUBIC)


def photo_scene(rng: Rng, photo: np.ndarray, side: int) -> np.ndarray:
    """A crop as another camera might have taken it. Shrinking and sharpening hide the photo's own compression."""
    zoom = pick(rng, [1] * 7 + [rng.uniform(0.35, 0.7)] * 12 + [rng.uniform(1, 2.5)])
    scene = crop(rng, photo, side, zoom)
    if rng.random() < 0.5:
        scene = cv2.flip(scene, 1)
    if rng.random() < 0.3:
        amount = rng.uniform(0.2, 1)
        scene = cv2.addWeighted(scene, 1 + amount, cv2.GaussianBlur(scene, (3, 3), 0), -amount, 0)
    if rng.random() < 0.55:
        scene = _regraded(rng, scene)
    if rng.random() < 0.12:
        grain = rng.standard_normal((side, side, 1), np.float32) * np.full(3, rng.uniform(0.5, 4), np.float32)
        scene = cv2.add(scene, grain, dtype=cv2.CV_8U)
    return scene


def page_scene(rng: Rng, page: np.ndarray, side: int) -> np.ndarray:
    """A crop as another screen might show it: at twice the density, in another theme, or dimmed behind a dialog."""
    scene = crop(rng, page, side, pick(rng, [1, 1, 1, 2, log_uniform(rng, 0.45, 2.4), log_uniform(rng, 0.45, 2.4)]))
    if rng.random() < 0.2:
        paper, ink = np.array(designs.color(rng, 0)), np.array(designs.color(rng, 0.7))
        scene = cv2.transform(scene, np.column_stack([np.diag((paper - ink) / 255), ink]))
    if rng.random() < 0.12:
        veil = rng.uniform(0.2, 0.6)
        scene = cv2.convertScaleAbs(scene, alpha=1 - veil, beta=veil * pick(rng, [0, 255]))
    return scene


def _regraded(rng: Rng, scene: np.ndarray) -> np.ndarray:
    saturation = pick(rng, [0, *rng.uniform(0.7, 1.7, 11)])
    matrix = (saturation * np.eye(3) + (1 - saturation) / 3)[rng.permutation(3) if rng.random() < 0.15 else range(3)]
    contrast = rng.uniform(0.8, 1.35)
    curve = (np.linspace(0, 1, 256) ** log_uniform(rng, 0.7, 1.7) - 0.45) * contrast + 0.45
    return cv2.LUT(cv2.transform(scene, matrix), (curve.clip(0, 1) * 255).round().astype(np.uint8))


def with_object(rng: Rng, assets: Assets, scene: np.ndarray) -> np.ndarray:
    """Add a solid sign or cut-out, seen at an angle and unevenly lit. It belongs to the picture."""
    side = len(scene)
    if rng.random() < 0.3:
        stamp = designs.logo(rng, assets, rng.uniform(70, 260))
        stamp = stamps.on_plate(stamp, designs.color(rng), 1, (8, 8), 6) if rng.random() < 0.5 else stamp
        stamp.putalpha(stamp.getchannel("A").point(lambda alpha: 255 * (alpha > 100)))
    else:
        size, ink = log_uniform(rng, 9, 60), designs.color(rng, 0.35)
        words = stamps.column([designs.plain_lettering(rng, assets, size, ink) for _ in range(rng.integers(1, 4))], 4)
        margin = (round(size * rng.uniform(0.3, 2)), round(size * rng.uniform(0.3, 2)))
        stamp = stamps.on_plate(
            words, designs.color(rng, 0 if sum(ink) > 400 else 0.5), 1, margin, int(rng.integers(9))
        )
    x, y = rng.uniform(0.1, 0.9, 2) * side
    layer = layers.place(stamp, (side, side), (x, y), rng.normal(0, 12))
    return _set_into(rng, scene, layer, _tilt(rng, side, 1 / 14))


def with_pattern(rng: Rng, scene: np.ndarray) -> np.ndarray:
    """Add a floor, wall or cloth of chequers, stripes, bricks or dots. It repeats like a tiled mark, but is solid."""
    side, cell = len(scene), int(log_uniform(rng, 8, 80))
    down, across = np.ogrid[: 2 * side, : 2 * side]
    across = across // pick(rng, [1, 1, 2]) + down // cell % 2 * pick(rng, [0, 0, cell // 2])
    row, column, joint = down // cell, across // cell, rng.integers(1, 2 + cell // 8)
    match pick(rng, ["chequers"] * 3 + ["stripes", "bricks", "dots"]):
        case "chequers":
            second = (row + column) % 2 > 0
        case "stripes":
            second = down % cell + 0 * across < cell * rng.uniform(0.15, 0.6)
        case "bricks":
            second = (down % cell < joint) | (across % cell < joint)
        case _:
            second = np.hypot(down % cell - cell / 2, across % cell - cell / 2) < cell * rng.uniform(0.15, 0.45)
    colors = rng.uniform(30, 245, (2, 1)) + rng.normal(0, pick(rng, [5, 5, 50]), (2, 3))
    tones = rng.normal(1, rng.uniform(0, 0.06), (row.max() + 1, column.max() + 1))[row, column]
    tones += rng.standard_normal(tones.shape, np.float32) * rng.uniform(0, 0.07)
    surface = (colors[second.astype(int)] * tones[..., None]).clip(0, 255).astype(np.uint8)
    (x, y), angle = rng.uniform(-0.2, 1.2, 2) * side, pick(rng, [0, 45, rng.uniform(0, 90)])
    layer = layers.place(Image.fromarray(surface).convert("RGBA"), (side, side), (x, y), angle)
    return _set_into(rng, scene, layer, _tilt(rng, side, 1 / 7))


def _tilt(rng: Rng, side: int, strength: float) -> np.ndarray:
    corners = np.array([[0, 0], [side, 0], [0, side], [side, side]], np.float32)
    return cv2.getPerspectiveTransform(corners, corners + rng.normal(0, side * strength, (4, 2)).astype(np.float32))


def _set_into(rng: Rng, scene: np.ndarray, layer: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Blend a solid layer in, as a camera would see it: in perspective, a little soft and unevenly lit."""
    side = len(scene)
    layer = cv2.GaussianBlur(cv2.warpPerspective(layer, view, (side, side)), (5, 5), rng.uniform(0.1, 0.8))
    light = resize(rng.uniform(0.75, 1, (3, 3)).astype(np.float32), side) * rng.uniform(0.7, 1)
    layer[..., :3] = layer[..., :3] * light.clip(0, 1)[..., None]
    return layers.blend(scene, layer, 1)


def with_artwork(rng: Rng, assets: Assets, scene: np.ndarray) -> np.ndarray:
    """Add a page's own icons or illustration. They are drawn like a logo mark, but nothing shows through them."""
    side, size = len(scene), log_uniform(rng, 20, 300)
    for x, y in rng.uniform(0.1, 0.9, (rng.integers(1, 2 + int(120 / size)), 2)) * side:
        stamp = designs.logo(rng, assets, size)
        stamp.putalpha(stamp.getchannel("A").point(lambda alpha: min(255, 2 * alpha)))
        paleness = pick(rng, [0, 0, rng.uniform(0.2, 0.7)])  # pastel colours look most like a translucent mark
        layer = layers.place(stamp, (side, side), (x, y))
        layer[..., :3] = cv2.convertScaleAbs(layer[..., :3], alpha=1 - paleness, beta=255 * paleness)
        scene = layers.blend(scene, layer, 1)
    return scene


def with_inset(rng: Rng, scene: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Set a small photo into the scene, as on a web page."""
    side = int(len(scene) * rng.uniform(0.2, 0.8)) + 1
    top, left = rng.integers(len(scene) - side + 1, size=2)
    scene = scene.copy()
    scene[top : top + side, left : left + side] = crop(rng, photo, side, rng.uniform(0.2, 0.7))
    return scene
