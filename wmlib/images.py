"""Find, read and write image files."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
import pyvips
from PIL import Image, PngImagePlugin

from wmlib import files
from wmlib.errors import WmlibError
from wmlib.formats import metadata
from wmlib.pixels import Edit, Picture, apply, as_picture, as_rgb, eight_bit, orient_like

__all__ = ["Edit", "Picture", "apply", "as_rgb", "orient_like"]
__all__ += ["as_mask", "find", "format_named", "format_of", "read", "read_rgb", "read_rgba", "result_suffix", "write"]

Source = str | Path | bytes

MAX_PIXELS = 200_000_000
FORMATS = {"jpg": "jpeg", "jpeg": "jpeg", "jpe": "jpeg", "jfif": "jpeg", "mpo": "jpeg", "png": "png", "webp": "webp"}
FORMATS |= {"tif": "tiff", "tiff": "tiff", "avif": "avif", "gif": "gif"}  # the suffixes that can be written
SUFFIXES = {f".{name}" for name in [*FORMATS, "heic", "heif", "bmp"]}  # BMP is listed to be refused, not passed over
LOADERS = {"jpeg": "jpeg", "uhdr": "jpeg", "png": "png", "webp": "webp", "tiff": "tiff", "heif": "avif", "gif": "gif"}
# No decoder tells how a file was compressed. These are WebP's lossless chunk and AVIF's RGB-coded colour box.
LOSSLESS_SIGNS = {"webp": b"VP8L..../", "avif": b"colrnclx....\0\0"}
NOT_AN_IMAGE = "not a JPEG, PNG, WebP, TIFF, AVIF, HEIC or GIF image"

pyvips.cache_set_max(0)  # no image is read twice, so the cache would only hold memory and open files


def find(folder: str | Path) -> list[Path]:
    """Every image file under `folder`, sorted. Hidden files and folders are left out."""

    def refuse(error: OSError) -> None:
        raise WmlibError(f"{error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in SUFFIXES]
    return sorted(found)


def format_of(path: str | Path) -> str:
    """The format of a file by its content: jpeg, png, webp, tiff, avif, heic or gif."""
    with _reading(path):
        return _open(path)[1]


def format_named(name: str) -> str:
    """The format that a suffix or a name such as "JPG" asks to be written."""
    if (format := FORMATS.get(name.lower().lstrip("."))) is None:
        raise WmlibError(f"cannot write the format {name!r}; choose jpg, png, webp, tiff, avif or gif")
    return format


def result_suffix(format: str) -> str:
    """The suffix for the result of a file in this format. HEIC cannot be written."""
    return {"heic": ".png", "jpeg": ".jpg"}.get(format, f".{format}")


def read(source: Source) -> Picture:
    """A file's pixels as they are stored, with its metadata."""
    with _reading(source):
        header, picture = _decode(source)
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        found = metadata.extract(header, data, picture.format)
    sign = LOSSLESS_SIGNS.get(picture.format)
    lossless = bool(re.search(sign, data, re.DOTALL)) if sign else picture.format not in ("jpeg", "heic")
    turned = picture.format in ("avif", "heic")  # by the decoder
    return replace(picture, lossless=lossless, metadata=found.upright() if turned else found)


def read_rgb(source: Source, max_side: int | None = None) -> np.ndarray:
    """Upright uint8 HxWx3, transparent parts over white, shrunk if its long side is over `max_side`."""
    pixels = _read_for_display(source, max_side)
    if pixels.shape[2] == 3:
        return pixels
    layer = Image.fromarray(pixels)
    return np.array(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB"))


def read_rgba(source: Source, max_side: int | None = None) -> np.ndarray:
    """Upright uint8 HxWx4, shrunk if its long side is over `max_side`."""
    pixels = _read_for_display(source, max_side)
    return pixels if pixels.shape[2] == 4 else np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def write(picture: Picture, path: str | Path) -> None:
    """Write atomically, in the format that the suffix names."""
    try:
        format = format_named(Path(path).suffix)
        picture = picture if format == picture.format else _converted(picture, format)
        data = metadata.encode(_to_vips(picture, format), picture.metadata, format, _options(picture, format))
    except WmlibError as error:
        raise WmlibError(f"{path}: {error}") from error
    except (pyvips.Error, struct.error, OverflowError, SyntaxError, TypeError, ValueError) as error:
        raise WmlibError(f"{path}: cannot be encoded: {' '.join(str(error).split())}") from error
    with files.atomic(path) as temporary:
        temporary.write_bytes(data)


def as_mask(mask: str | Path | Image.Image | np.ndarray, image: Image.Image | np.ndarray) -> np.ndarray:
    """An upright bool HxW mask for `image`: true where `mask` is light, or painted on a transparent layer.

    A file lines up with the image as a viewer shows it; an array or PIL image, with `np.asarray(image)`.
    """
    target = as_picture(image)
    if isinstance(mask, str | Path):
        drawn, name = read(mask), f"{mask}: the mask"
    else:
        is_bool = isinstance(mask, np.ndarray) and mask.dtype == bool
        drawn, name = as_picture(np.uint8(255) * mask if is_bool else mask), "the mask"  # type: ignore[operator]
    layered = drawn.alpha is not None and not drawn.alpha.all()
    level = drawn.upright(drawn.pixels[..., drawn.colors]) if layered else drawn.rgb.max(axis=2)
    lossy = not drawn.lossless or getattr(mask, "format", None) == "JPEG"
    here = level > (127 if lossy and not layered else 0)  # compression leaves faint specks round each stroke
    if not isinstance(mask, str | Path) and drawn.orientation == 1 and here.shape == target.pixels.shape[:2]:
        here = target.upright(here)
    height, width = target.upright(target.pixels).shape[:2]
    if here.shape != (height, width):
        raise WmlibError(f"{name} is {here.shape[1]}x{here.shape[0]} but the image is {width}x{height}")
    return np.ascontiguousarray(here)


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """Turn whatever a decoder raises into one line that names the file."""
    name = "image data" if isinstance(source, bytes) else source
    try:
        yield
    except WmlibError as error:
        raise WmlibError(f"{name}: {error}") from error
    except (pyvips.Error, OSError, EOFError, RuntimeError, SyntaxError, ValueError, struct.error) as error:
        raise WmlibError(f"{name}: {getattr(error, 'strerror', None) or 'truncated or damaged'}") from error


def _stream(source: Source) -> io.BufferedIOBase:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _open(source: Source, **options: int) -> tuple[pyvips.Image, str]:
    """Read only the header."""
    with _stream(source) as stream:  # Python says best why a file cannot be opened
        if not stream.read(1):
            raise WmlibError("the file is empty")
    in_memory = isinstance(source, bytes)
    opened = pyvips.Source.new_from_memory(source) if in_memory else pyvips.Source.new_from_file(os.fsencode(source))
    try:
        image = pyvips.Image.new_from_source(opened, "", access="sequential", fail_on="error", **options)
    except pyvips.Error as error:
        raise WmlibError(f"{NOT_AN_IMAGE}, or its header is damaged") from error
    format = LOADERS.get(image.get("vips-loader").partition("load")[0])
    if format is None:
        raise WmlibError(NOT_AN_IMAGE)
    return image, "heic" if format == "avif" and image.get("heif-compression") != "av1" else format


def _check(image: pyvips.Image, format: str, source: Source) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise WmlibError(f"{image.width}x{image.height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    frames = image.get_n_pages()
    if format == "png":  # libvips sees only the first frame of an animated PNG
        with _stream(source) as stream:
            frames = PngImagePlugin.PngImageFile(stream).n_frames  # type: ignore[arg-type]
    if frames > 1:
        raise WmlibError(f"has several frames ({frames}), and only still images are supported")
    known_colors = image.interpretation in ("b-w", "grey16", "srgb", "rgb", "rgb16", "cmyk")
    if image.format not in ("uchar", "ushort") or not known_colors:
        raise WmlibError(f"has {image.format} {image.interpretation} pixels, not 8- or 16-bit grey, RGB or CMYK")


def _decode(source: Source, max_side: int | None = None) -> tuple[pyvips.Image, Picture]:
    image, format = _open(source)
    _check(image, format, source)
    spare = max(image.width, image.height) // (2 * max_side) if max_side else 0
    if format == "jpeg" and spare >= 2 and min(image.width, image.height) >= 8:
        image, _ = _open(source, shrink=8 if spare >= 8 else 4 if spare >= 4 else 2)  # skips most of the decoding
    if format == "heic":
        with _stream(source) as stream:
            pixels = np.array(pi_heif.open_heif(stream, convert_hdr_to_8bit=False))
    else:
        pixels = image.numpy()
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    pixels = pixels.reshape(image.height, image.width, -1)
    return image, Picture(pixels, image.interpretation == "cmyk", orientation, format)


def _read_for_display(source: Source, max_side: int | None) -> np.ndarray:
    """Upright uint8 RGB, with alpha if the file has it."""
    with _reading(source):
        picture = _decode(source, max_side)[1]
    pixels = picture.rgb
    if picture.alpha is not None:
        pixels = np.dstack([pixels, picture.upright(eight_bit(picture.alpha))])
    if max_side and max(pixels.shape[:2]) > max_side:
        small = Image.fromarray(pixels)
        small.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
        return np.array(small)
    return pixels


def _converted(picture: Picture, format: str) -> Picture:
    """Prepare for another format. The pixels are turned upright, as not every format can ask a viewer to."""
    pixels = picture.upright(picture.pixels)
    if format == "jpeg" and picture.alpha is not None:
        if picture.alpha.min() < np.iinfo(pixels.dtype).max:
            raise WmlibError("JPEG cannot hold this image's transparency")
        pixels = pixels[..., : picture.colors]
    if picture.cmyk and format not in ("jpeg", "tiff"):
        if picture.metadata.icc or picture.alpha is not None:
            raise WmlibError(f"{format.upper()} cannot hold this image's CMYK colours; choose jpg or tiff")
        picture, pixels = replace(picture, cmyk=False), picture.rgb
    if format not in ("png", "tiff", "avif"):
        pixels = eight_bit(pixels)
    return replace(picture, pixels=pixels, orientation=1, metadata=picture.metadata.upright())


def _to_vips(picture: Picture, format: str) -> pyvips.Image:
    spaces = {1: ("b-w", "grey16"), 3: ("srgb", "rgb16"), 4: ("cmyk", "cmyk")}[picture.colors]
    pixels, deep = np.ascontiguousarray(picture.pixels), picture.pixels.dtype == np.uint16
    height, width, bands = pixels.shape
    image = pyvips.Image.new_from_memory(pixels.data, width, height, bands, "ushort" if deep else "uchar")
    image = image.copy(interpretation=spaces[int(deep)])
    if format == "tiff":  # the other formats keep it in EXIF
        image.set_type(pyvips.GValue.gint_type, "orientation", picture.orientation)
    return image


def _options(picture: Picture, format: str) -> dict[str, Any]:
    options: dict[str, dict[str, Any]] = {
        "jpeg": {"Q": 97, "subsample_mode": "off"},
        "png": {"filter": "all", "compression": 4},
        "webp": {"Q": 97, "smart_subsample": True, "lossless": picture.lossless, "exact": True},
        "tiff": {"compression": "deflate", "level": 2, "resunit": "inch"},  # higher levels save little, slowly
        # AVIF compresses alpha like colour, so only the lossless mode returns it unchanged.
        "avif": {"Q": 95, "subsample_mode": "off", "lossless": picture.lossless or picture.alpha is not None},
    }
    return options.get(format, {})
