"""Screenshots and documents, real or made up. Their own text and icons are solid, and are not marks."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wmlib import images
from wmlib.marks import designs, fonts, phrases, stamps
from wmlib.marks.assets import Assets, pick, unless_broken
from wmlib.marks.designs import Rng

PAGE_SIDE = 512


@lru_cache(48)
def real(path: Path) -> np.ndarray | None:
    return unless_broken(lambda: images.read_rgb(path, 1600))


@lru_cache(48)
def page(assets: Assets, number: int) -> np.ndarray:
    """A made-up screenshot or document: panels of text, buttons, icons, tables and charts."""
    rng = np.random.default_rng(number)
    sheet, dark = Image.new("RGB", (PAGE_SIDE, PAGE_SIDE)), rng.random() < 0.35
    font = phrases.font_for(rng, assets.fonts, "Aa©®|@#&_0")
    columns = [0, *sorted(rng.integers(60, PAGE_SIDE - 60, rng.integers(0, 3))), PAGE_SIDE]
    for left, right in pairwise(columns):
        top = 0
        while top < PAGE_SIDE:
            panel = _panel(rng, assets, font, (right - left + 1, int(rng.integers(30, 260))), dark)
            sheet.paste(panel, (left, top))
            top += panel.height
    return np.asarray(sheet)


def _panel(rng: Rng, assets: Assets, font_file: Path, size: tuple[int, int], dark: bool) -> Image.Image:
    shade = int(rng.integers(0, 60) if dark else min(255, int(rng.integers(225, 280))))
    paper = designs.color(rng, 0) if rng.random() < 0.15 else (shade, shade, min(255, shade + int(rng.integers(9))))
    ink = stamps.BLACK if sum(paper) > 380 else stamps.WHITE
    faint, muted, strong = (
        tuple(round(p + share * (i - p)) for p, i in zip(paper, ink, strict=True)) for share in (0.15, 0.5, 0.88)
    )
    panel = Image.new("RGB", size, paper)
    draw, content = (
        ImageDraw.Draw(panel),
        pick(rng, ["text"] * 4 + ["list", "list", "table", "chart", "heading", "art", "blank"]),
    )
    draw.rectangle((0, 0, *size), outline=pick(rng, [faint, paper]))
    if content in ("table", "chart"):
        for x in range(0, size[0], rng.integers(40, 120)):
            draw.line((x, 0, x, size[1]), faint)
    if content == "chart":
        _chart(rng, draw, size)
    if content == "art":
        art = designs.logo(rng, assets, min(size) * rng.uniform(0.5, 1) + 8)
        panel.paste(art, (int(rng.integers(size[0] // 2 + 1)), 4), art)
    if content in ("art", "blank"):
        return panel
    height = round(rng.uniform(20, 54) if content == "heading" else rng.uniform(9, 19))
    font = fonts.load(
        pick(rng, [font_file, font_file, phrases.font_for(rng, assets.fonts, "Aa©®|@#&_0")]),
        height,
        pick(rng, [400, 400, 700]),
    )
    for y in range(6, size[1] - height, round(height * rng.uniform(1.25, 2.4) * (3 if content == "chart" else 1))):
        x, fill = 8, pick(rng, [ink, strong, strong, muted, designs.color(rng, 0)])
        if content == "list":
            icon = (
                designs.logo(rng, assets, height * 1.3)
                if rng.random() < 0.3
                else designs.pictograph(rng, height * 1.2, designs.color(rng, 0))
            )
            panel.paste(icon, (x, y), icon)
            x += icon.width + 8
        words = " ".join(phrases.latin(rng) for _ in range(rng.integers(2, 6) if content == "text" else 1))
        if content in ("table", "chart"):
            draw.line((0, y - 3, size[0], y - 3), faint)
        elif rng.random() < 0.12:
            draw.rounded_rectangle(
                (x - 5, y - 2, x + font.getlength(words) + 5, y + 1.4 * height),
                4,
                pick(rng, [faint, designs.color(rng, 0)]),
            )
        draw.text((x, y), pick(rng, [words, words.capitalize()]), fill, font)
    return panel


def _chart(rng: Rng, draw: ImageDraw.ImageDraw, size: tuple[int, int]) -> None:
    for _ in range(rng.integers(1, 4)):
        ink, xs = designs.color(rng, 0), np.linspace(0, size[0], rng.integers(5, 40))
        points = list(
            zip(xs, (rng.uniform(0.2, 0.8) + rng.normal(0, 0.08, len(xs)).cumsum()).clip(0, 1) * size[1], strict=True)
        )
        if rng.random() < 0.6:
            draw.line(points, ink, int(rng.integers(1, 4)))
        else:
            for x, y in points:
                draw.rectangle((x, y, x + xs[1] * 0.6, size[1]), ink)
