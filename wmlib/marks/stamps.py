"""Drawing stamps: a mark at full opacity, as an RGBA image cropped to its ink."""

from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from wmlib import images
from wmlib.errors import WmlibError

Color = tuple[int, int, int]
WHITE: Color = (255, 255, 255)
BLACK: Color = (0, 0, 0)


def text(words: str, font: ImageFont.FreeTypeFont, color: Color = WHITE, spacing: float = 0) -> Image.Image:
    """Draw `words`. `spacing` adds that many pixels between letters."""
    if spacing:
        return row([text(letter, font, color) for letter in words if not letter.isspace()], round(spacing), bottom=True)
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), words, font, align="center")
    ink = Image.new("L", (int(right - left) + 2, int(bottom - top) + 2))
    ImageDraw.Draw(ink).text((1 - left, 1 - top), words, 255, font, align="center")
    return filled(ink, color)


def logo(path: Path, max_side: int | None = None) -> Image.Image:
    stamp = Image.fromarray(images.read_rgba(path, max_side))
    if not (ink := stamp.getbbox()):
        raise WmlibError(f"{path}: the logo is wholly transparent")
    return stamp.crop(ink)


def filled(ink: Image.Image, color: Color) -> Image.Image:
    """One colour, in the shape of the grey image `ink`."""
    stamp = Image.new("RGBA", ink.size, color)
    stamp.putalpha(ink)
    return stamp


def recolored(stamp: Image.Image, color: Color) -> Image.Image:
    """The stamp in one colour. A logo without transparency is read as ink on paper of its corner's colour."""
    ink = stamp.getchannel("A")
    if ink.getextrema() == (255, 255):
        distance = ImageChops.difference(stamp, Image.new("RGBA", stamp.size, stamp.getpixel((0, 0)))).convert("L")
        ink = ImageOps.autocontrast(distance) if distance.getbbox() else ink
    return filled(ink, color)


def scaled(stamp: Image.Image, factor: float) -> Image.Image:
    size = (max(1, round(stamp.width * factor)), max(1, round(stamp.height * factor)))
    return stamp.resize(size, Image.Resampling.LANCZOS)


def outlined(stamp: Image.Image, color: Color, width: int) -> Image.Image:
    stamp = ImageOps.expand(stamp, width, 0)
    ink = stamp.getchannel("A").filter(ImageFilter.MaxFilter(2 * width + 1))
    return Image.alpha_composite(filled(ink, color), stamp)


def shadowed(stamp: Image.Image, color: Color, offset: tuple[int, int], blur: float, strength: float) -> Image.Image:
    stamp = ImageOps.expand(stamp, max(map(abs, offset)) + round(2.5 * blur), 0)
    ink = stamp.getchannel("A").rotate(0, translate=offset).filter(ImageFilter.GaussianBlur(blur))
    return Image.alpha_composite(filled(ink.point(lambda value: value * strength), color), stamp)


def on_plate(stamp: Image.Image, color: Color, strength: float, margin: tuple[int, int], radius: int) -> Image.Image:
    """Put the stamp on a filled box, or with a wide margin, on a band."""
    stamp = ImageOps.expand(stamp, margin, 0)
    ink = Image.new("L", stamp.size)
    ImageDraw.Draw(ink).rounded_rectangle((0, 0, stamp.width - 1, stamp.height - 1), radius, round(255 * strength))
    return Image.alpha_composite(filled(ink, color), stamp)


def row(parts: list[Image.Image], gap: int, bottom: bool = False) -> Image.Image:
    """Set stamps side by side, centred or standing on one line."""
    stamp = Image.new("RGBA", (sum(p.width + gap for p in parts) - gap, max(p.height for p in parts)))
    left = 0
    for part in parts:
        stamp.paste(part, (left, (stamp.height - part.height) // (1 if bottom else 2)))
        left += part.width + gap
    return stamp


def column(parts: list[Image.Image], gap: int) -> Image.Image:
    flip = Image.Transpose.TRANSPOSE
    return row([part.transpose(flip) for part in parts], gap).transpose(flip)
