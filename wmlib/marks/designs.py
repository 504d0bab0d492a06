"""Random stamps: lettering, logos and emblems, with the effects that photo editors offer."""

import colorsys
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageOps

from wmlib.marks import fonts, phrases, stamps
from wmlib.marks.assets import Assets, log_uniform, pick, unless_broken
from wmlib.marks.stamps import BLACK, WHITE, Color

Rng = np.random.Generator
PICTOGRAPHS = [chr(code) for code in (*range(0x2600, 0x2670), *range(0x2729, 0x274C), *b"\xa9\xae" * 10)]


def color(rng: Rng, white: float = 0.4) -> Color:
    """White with probability `white`; otherwise black, grey, a vivid colour or any colour."""
    if rng.random() < white:
        return WHITE
    vivid = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.7, 1), rng.uniform(180, 255))
    red, green, blue = pick(rng, [BLACK, [rng.uniform(0, 255)] * 3, vivid, *rng.uniform(0, 255, (2, 3))])
    return round(red), round(green), round(blue)


def plain_lettering(rng: Rng, assets: Assets, size: float, ink: Color, words: str | None = None) -> Image.Image:
    words, font = (
        (words, phrases.font_for(rng, assets.fonts, words)) if words else phrases.random_phrase(rng, assets.fonts)
    )
    spacing = size * rng.uniform(0.1, 0.5) if words.isascii() and words.isupper() and rng.random() < 0.15 else 0
    return stamps.text(words, fonts.load(font, size, pick(rng, [300, 400, 400, 600, 700, 700, 900])), ink, spacing)


def lettering(rng: Rng, assets: Assets, size: float, white: float = 0.4, words: str | None = None) -> Image.Image:
    """A phrase, now and then with a second line, a pictograph or an effect."""
    ink = color(rng, white)
    stamp = plain_lettering(rng, assets, size, ink, words)
    if rng.random() < 0.08:
        stamp = stamps.column([stamp, plain_lettering(rng, assets, max(9, size * 0.5), ink)], round(size / 6))
    if rng.random() < 0.07:
        stamp = stamps.row([pictograph(rng, size * 1.3, pick(rng, [ink, color(rng)])), stamp], round(size / 4))
    return with_effect(rng, stamp, size, ink) if rng.random() < 0.33 else stamp


def with_effect(rng: Rng, stamp: Image.Image, size: float, ink: Color) -> Image.Image:
    contrast = pick(rng, [BLACK if sum(ink) > 300 else WHITE] * 3 + [color(rng, 0)])
    width = int(np.clip(size * rng.uniform(0.02, 0.07), 1, 3))
    match pick(rng, ["outline"] * 4 + ["shadow"] * 4 + ["hollow", "plate", "gradient"]):
        case "outline":
            return stamps.outlined(stamp, contrast, width)
        case "shadow":
            offset = (int(rng.integers(-1, 2 * width + 2)), int(rng.integers(0, 2 * width + 2)))
            return stamps.shadowed(stamp, contrast, offset, pick(rng, [0, rng.uniform(0.5, 4)]), rng.uniform(0.5, 1))
        case "hollow":
            outer = stamps.outlined(stamp, ink, width).getchannel("A")
            return stamps.filled(ImageChops.subtract(outer, ImageOps.expand(stamp.getchannel("A"), width)), ink)
        case "plate":
            margin = (round(size * rng.uniform(0.2, 0.8)), round(size * rng.uniform(0.1, 0.5)))
            return stamps.on_plate(stamp, contrast, rng.uniform(0.4, 1), margin, pick(rng, [0, margin[1]]))
    shaded = ImageOps.colorize(Image.linear_gradient("L").resize(stamp.size), ink, color(rng))
    shaded.putalpha(stamp.getchannel("A"))
    return shaded


def pictograph(rng: Rng, size: float, ink: Color) -> Image.Image:
    return stamps.text(pick(rng, PICTOGRAPHS), fonts.load(fonts.symbols(), size), ink)


def emblem(rng: Rng, assets: Assets) -> Image.Image:
    """A made-up logo: a few shapes, with a pictograph or initials on top."""
    stamp, palette = Image.new("RGBA", (320, 320)), [color(rng, 0.2) for _ in range(3)]
    draw = ImageDraw.Draw(stamp)
    for radius in sorted(rng.uniform(60, 159, rng.integers(0, 4)), reverse=True):
        style = {pick(rng, ["fill", "fill", "outline"]): pick(rng, palette), "width": int(rng.integers(4, 24))}
        sides = pick(rng, [3, 4, 4, 5, 6, 8, 90, 90, 90])
        draw.regular_polygon((160, 160, radius), sides, pick(rng, [0, 0, 45]), **style)  # type: ignore[arg-type]
    initials = plain_lettering(rng, assets, 150, palette[0], phrases.latin(rng).replace(" ", "")[: rng.integers(1, 4)])
    top = pick(rng, [initials, pictograph(rng, rng.uniform(150, 300), palette[1])])
    stamp.alpha_composite(top, (160 - top.width // 2, 160 - top.height // 2))
    return stamp.crop(stamp.getbbox())


def collage(rng: Rng) -> Image.Image:
    """A made-up logo of flat shapes that overlap, each in its own colour, which has to be undone by itself."""
    stamp = Image.new("RGBA", (400, 400))
    for largest in np.geomspace(150, 70, rng.integers(2, 8)):
        shape, radius = Image.new("RGBA", (300, 300)), largest * rng.uniform(0.6, 1)
        edge = pick(rng, [None, None, None, color(rng, 0.3)])
        sides = pick(rng, [3, 4, 4, 5, 6, 90, 90, 90])
        ImageDraw.Draw(shape).regular_polygon((150, 150, radius), sides, 0, color(rng, 0.08), edge, 6)
        shape = shape.resize((300, round(300 * min(1, rng.uniform(0.2, 1.6))))).rotate(rng.uniform(0, 360), expand=True)
        x, y = 200 + rng.uniform(-1, 1, 2) * (200 - radius) * 0.7 - np.array(shape.size) / 2
        stamp.alpha_composite(shape, (round(x), round(y)))
    return stamp.crop(stamp.getbbox())


@lru_cache(256)
def _from_file(path: Path) -> Image.Image | None:
    return unless_broken(lambda: stamps.logo(path, 384))


def logo(rng: Rng, assets: Assets, size: float) -> Image.Image:
    """A logo whose longer side is `size` pixels: as it is, recoloured, or in one colour; sometimes with a name."""
    stamp = _from_file(pick(rng, assets.logos)) if assets.logos and rng.random() < 0.72 else None
    stamp = stamp or (emblem(rng, assets) if rng.random() < 0.4 else collage(rng))
    stamp = stamps.scaled(stamp, size / max(stamp.size))
    *channels, alpha = stamp.split()
    if (style := rng.random()) < 0.1:
        stamp = stamps.filled(alpha, color(rng, 0.6))
    elif style < 0.45:
        stamp = Image.merge("RGBA", [*(channels[index] for index in rng.permutation(3)), alpha])
    if rng.random() < 0.18:
        name = plain_lettering(rng, assets, max(10, size * log_uniform(rng, 0.15, 0.45)), color(rng, 0.3))
        stamp = pick(rng, [stamps.row, stamps.column])([stamp, name], round(size / 16))
    return stamp
