"""Reading and writing what libvips loses of a GIF: its palette, comments, profile and XMP."""

import io
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np
from PIL import GifImagePlugin, Image

from wmlib.formats import palettes

SLOTS = 256
COMMENT, ICC, XMP = b"!\xfe", b"!\xff\x0bICCRGBG1012", b"!\xff\x0bXMP DataXMP"  # how each block starts
XMP_END = b"\1" + bytes(range(255, -1, -1)) + b"\0"  # lets plain text pass for sub-blocks


class Description(NamedTuple):
    palette: bytes  # the colours in use, three bytes each
    comments: tuple[bytes, ...]
    icc: bytes
    xmp: bytes


def describe(data: bytes) -> Description:
    rgba = GifImagePlugin.GifImageFile(io.BytesIO(data)).convert("RGBA")
    colors = np.unique(np.asarray(rgba).view(np.uint32)).view(np.uint8).reshape(-1, 4)
    comments, icc, xmp = [], b"", b""
    for block, parts in _blocks(data):
        if block.startswith(COMMENT):
            comments.append(b"".join(parts))
        elif block.startswith(ICC):
            icc = b"".join(parts[1:])
        elif block.startswith(XMP):
            xmp = block.removeprefix(XMP).removesuffix(XMP_END)
    return Description(colors[colors[:, 3] > 0, :3].tobytes(), tuple(comments), icc, xmp)


def _blocks(data: bytes) -> Iterator[tuple[bytes, list[bytes]]]:
    """Each extension or image, and its sub-blocks. Pillow stops at the pixels, and credits may follow them."""
    file = io.BytesIO(data)

    def skip_palette(flags: bytes) -> None:
        file.read(6 << (flags[0] & 7) if flags >= b"\x80" else 0)

    skip_palette(file.read(13)[10:11])
    while (kind := file.read(1)) in (b"!", b","):
        start = file.tell() - 1
        if kind == b",":
            skip_palette(file.read(9)[8:])
        file.read(1)  # the extension's label, or the image's code size
        parts = list(iter(lambda: file.read(int.from_bytes(file.read(1))), b""))
        yield data[start : file.tell()], parts


def _block(start: bytes, body: bytes) -> bytes:
    return body and start + b"".join(bytes([len(part), *part]) for part in batched(body, 255, strict=False)) + b"\0"


def encode(pixels: np.ndarray, description: Description) -> bytes:
    """A file of uint8 grey or RGB pixels, with or without alpha. Those in a colour of the palette keep it exactly."""
    palette, comments, icc, xmp = description
    rgba = np.asarray(Image.fromarray(pixels).convert("RGBA"))
    solid = rgba[..., 3] >= 128
    old, slots = np.frombuffer(palette, np.uint8).reshape(-1, 3), SLOTS - (not solid.all())
    colors, chosen = palettes.indexed(rgba[solid][:, :3], old[:slots], slots)
    indices = np.full(solid.shape, SLOTS - 1, np.uint8)
    indices[solid] = chosen
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette(colors.tobytes().ljust(3 * SLOTS, b"\0"))
    image.info["version"] = b"89a"  # the first with extensions
    image.save(file, "GIF", optimize=False, **{} if solid.all() else {"transparency": SLOTS - 1})
    data, header = file.getvalue(), 13 + 3 * SLOTS
    blocks = [*(_block(COMMENT, comment) for comment in comments), _block(ICC, icc), xmp and XMP + xmp + XMP_END]
    return b"".join([data[:header], *blocks, data[header:]])
