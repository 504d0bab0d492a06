"""Carry colour profile, credits and camera data from one file to the next.

libvips turns EXIF text into ASCII ("Zoë Ж" becomes "Zoe ?"), writes no EXIF and a quarter of the IPTC to a TIFF,
and puts a PNG's XMP in the wrong kind of chunk. So these are added after it has encoded the file.
"""

import io
import re
import struct
from dataclasses import dataclass, field, replace
from typing import Any

import pi_heif
import pyvips
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from wmlib.errors import WmlibError
from wmlib.formats import extended_xmp, gif, jpeg, previews, resources, spaces

EXIF_PREFIX = b"Exif\0\0"
TIFF_IPTC = 33723
PNG_PROFILE = "Raw profile type "  # ImageMagick and ExifTool keep binary blocks in a PNG as hexadecimal text
PNG_XMP = "XML:com.adobe.xmp"
PNG_CREDITS = {"Author": ExifTags.Base.Artist, "Copyright": ExifTags.Base.Copyright}
# Description, make, model, software, date, artist, copyright and Windows' own; the other tags describe the pixels
DESCRIPTIVE_TAGS = {270, 271, 272, 305, 306, 315, 33432, *range(40091, 40096)}


@dataclass(frozen=True)
class Metadata:
    """What a file says about its pixels, in a form that belongs to no one format."""

    icc: bytes = b""
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    photoshop: bytes = b""  # resources such as clipping paths
    text: dict[str, str] = field(default_factory=dict)  # PNG only
    color_chunks: dict[bytes, bytes] = field(default_factory=dict)  # PNG only: gamma and primaries
    code_points: bytes = b""  # a colour space that is given by numbers, as in PNG's cICP chunk
    pixels_per_mm: tuple[float, float] = (72 / 25.4, 72 / 25.4)
    comments: tuple[bytes, ...] = ()  # from a JPEG or GIF; some editors keep the copyright there
    palette: bytes = b""  # GIF only
    xmp_extension: bytes = b""  # from a JPEG

    def upright(self) -> Metadata:
        """The same, for pixels that have been turned the right way up."""
        blocks = {"exif": self.exif and EXIF_PREFIX + self.exif, "xmp": self.xmp}
        pi_heif.set_orientation(blocks)
        return replace(self, exif=blocks["exif"].removeprefix(EXIF_PREFIX), xmp=blocks["xmp"])


def extract(header: pyvips.Image, data: bytes, format: str) -> Metadata:
    """The metadata of the file `data`, which libvips has opened as `header`."""
    exif, iptc, photoshop = _exif(header), _blob(header, "iptc-data"), _blob(header, "photoshop-data")
    icc, xmp = _blob(header, "icc-profile-data"), _blob(header, "xmp-data")
    text, chunks, comments, palette, extension = {}, {}, tuple[bytes, ...](), b"", b""
    if format == "tiff":
        exif = _exif_block(_descriptive_tags(data))
    elif format == "jpeg":
        (xmp, extension, photoshop, comments), iptc = jpeg.describe(data), b""
    elif format == "gif":
        palette, comments, icc, xmp = gif.describe(data)
    elif format == "png":
        png = PngImagePlugin.PngImageFile(io.BytesIO(data))
        text, chunks = dict(png.text), _color_chunks(png.info)
        exif = png.info.get("exif") or _pop_profile(text, "exif")
        late_xmp = text.pop(PNG_XMP, "").encode()  # libvips misses text that follows the pixels
        xmp = xmp or late_xmp or _pop_profile(text, "xmp")
        iptc, photoshop = _pop_profile(text, "iptc"), _pop_profile(text, "8bim")
    if iptc.startswith((jpeg.PHOTOSHOP_PREFIX, resources.SIGNATURE)):
        wrapped = iptc.removeprefix(jpeg.PHOTOSHOP_PREFIX)
        photoshop, iptc = photoshop or wrapped, resources.iptc(wrapped)
    iptc = iptc or resources.iptc(photoshop)
    exif, photoshop = _without_previews(exif.removeprefix(EXIF_PREFIX)), resources.without_previews(photoshop)
    xmp, extension = previews.out_of_xmp(xmp), previews.out_of_xmp(extension)
    points, density = spaces.code_points(data, format, bool(icc)), (header.xres, header.yres)
    return Metadata(icc, exif, xmp, iptc, photoshop, text, chunks, points, density, comments, palette, extension)


def encode(image: pyvips.Image, metadata: Metadata, format: str, options: dict[str, Any]) -> bytes:
    """The bytes of a file that holds `image` and `metadata`. Refuses a format that would drop any of it."""
    if format != "jpeg":
        metadata = replace(metadata, xmp=extended_xmp.merged(metadata.xmp, metadata.xmp_extension))
    exif = metadata.exif if format == "png" else _exif_with_credits(metadata, format)
    blobs = _blobs_for_vips(metadata, format)
    image = image.copy(xres=metadata.pixels_per_mm[0], yres=metadata.pixels_per_mm[1])
    for name, blob in blobs.items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    keep = pyvips.ForeignKeep.ALL & ~pyvips.ForeignKeep.EXIF
    if exif and format not in ("png", "tiff"):  # have libvips leave room, beside the 100 and more bytes of its own tags
        image.set_type(pyvips.GValue.gstr_type, "exif-ifd0-ImageDescription", "x" * max(len(exif) - 100, 1))
        keep = pyvips.ForeignKeep.ALL
    if format == "gif":
        icc, xmp = blobs.pop("icc-profile-data"), blobs.pop("xmp-data")
        data = gif.encode(image.numpy(), gif.Description(metadata.palette, metadata.comments, icc, xmp))
    else:
        data = image.write_to_buffer(f".{format}", keep=keep, **options)
    written = pyvips.Image.new_from_buffer(data, "")
    for name, blob in blobs.items():
        if blob and not _blob(written, name):
            raise WmlibError(f"{format.upper()} cannot hold this image's {name.split('-')[0].upper()} metadata")
    if format == "png":
        return _png_with(data, metadata)
    if format == "tiff":
        return _tiff_with(data, _descriptive_tags(exif) | ({TIFF_IPTC: metadata.iptc} if metadata.iptc else {}))
    if format == "jpeg":
        photoshop = resources.with_iptc(metadata.photoshop, metadata.iptc)
        description = jpeg.Description(metadata.xmp, metadata.xmp_extension, photoshop, metadata.comments)
        data = jpeg.described(data, description)
    room = _exif(written)
    if len(room) < len(exif):
        raise WmlibError(f"{format.upper()} cannot hold this image's EXIF metadata")
    return data.replace(room, exif.ljust(len(room), b"\0"), 1) if exif else data


def _blob(image: pyvips.Image, name: str) -> bytes:
    return image.get(name) if image.get_typeof(name) else b""


def _exif(image: pyvips.Image) -> bytes:
    return _blob(image, "exif-data").removeprefix(EXIF_PREFIX)


def _without_previews(exif: bytes) -> bytes:
    if (blank := previews.blanked(exif)) == exif:
        return exif
    link = _directory(exif).stop  # to the thumbnail's directory
    return blank[:link] + bytes(4) + blank[link + 4 :]


def _directory(tiff: bytes) -> slice:
    """Where the 12-byte entries of the first directory lie, in a TIFF file or an EXIF block."""
    order = "<" if tiff.startswith(b"II") else ">"
    (start,) = struct.unpack_from(order + "I", tiff, 4)
    (count,) = struct.unpack_from(order + "H", tiff, start)
    return slice(start + 2, start + 2 + 12 * count)


def _descriptive_tags(tiff: bytes) -> dict[int, Any]:
    exif = Image.Exif()
    if tiff:
        exif.load_from_fp(io.BytesIO(tiff))
    tags = _verbatim({tag: exif[tag] for tag in DESCRIPTIVE_TAGS if tag in exif})
    for group in exif.keys() & {ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo}:
        tags[group] = _verbatim({tag: v for tag, v in exif.get_ifd(group).items() if tag != ExifTags.IFD.Interop})
    return tags


def _verbatim(tags: dict[int, Any]) -> dict[int, Any]:
    """Pillow reads text as Latin-1 but writes it as ASCII; bytes go through unharmed."""
    return {tag: v.encode("latin-1") if isinstance(v, str) and not v.isascii() else v for tag, v in tags.items()}


def _exif_block(tags: dict[int, Any]) -> bytes:
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes().removeprefix(EXIF_PREFIX) if tags else b""


def _exif_with_credits(metadata: Metadata, format: str) -> bytes:
    """Outside their own formats, a PNG's author and copyright and a JPEG's or GIF's comments live in EXIF."""
    credits = {tag: metadata.text[key].encode() for key, tag in PNG_CREDITS.items() if metadata.text.get(key)}
    if metadata.comments and format not in ("jpeg", "gif"):
        credits[ExifTags.Base.ImageDescription] = _joined(metadata.comments)
    if not credits:
        return metadata.exif
    tags = _descriptive_tags(metadata.exif)
    for tag, credit in credits.items():
        old = tags.get(tag, b"")
        old = old.encode() if isinstance(old, str) else old
        tags[tag] = credit if old in credit else old + b"; " + credit
    return _exif_block(tags)


def _blobs_for_vips(metadata: Metadata, format: str) -> dict[str, bytes]:
    if format == "png":
        return {"icc-profile-data": metadata.icc}
    blobs = {"icc-profile-data": metadata.icc or spaces.profile(metadata.code_points, format)}
    if format == "jpeg":
        return blobs
    if format == "tiff":
        return blobs | {"xmp-data": metadata.xmp, "photoshop-data": metadata.photoshop}
    says_something = re.search(b"\x1c\x02[^\0]", metadata.iptc)  # editors often leave only a version number
    return blobs | {"xmp-data": metadata.xmp, "iptc-data": metadata.iptc if says_something else b""}


def _pop_profile(text: dict[str, str], name: str) -> bytes:
    return bytes.fromhex("".join(text.pop(PNG_PROFILE + name, "").split("\n")[3:]))


def _color_chunks(info: dict) -> dict[bytes, bytes]:
    numbers = {b"gAMA": [info["gamma"]] if "gamma" in info else [], b"cHRM": info.get("chromaticity", [])}
    chunks = {name: b"".join(round(x * 100_000).to_bytes(4) for x in xs) for name, xs in numbers.items() if xs}
    return chunks | ({b"sRGB": bytes([info["srgb"]])} if "srgb" in info else {})


def _joined(comments: tuple[bytes, ...]) -> bytes:
    return b"\n".join(comments).replace(b"\0", b"")


def _png_with(png: bytes, metadata: Metadata) -> bytes:
    text = PngImagePlugin.PngInfo()
    for key, value in metadata.text.items():
        text.add_text(key, value)
    if metadata.comments:
        text.add_text("Comment", _joined(metadata.comments))
    if metadata.xmp:
        text.add_itxt(PNG_XMP, metadata.xmp)
    for kind, block in {"iptc": metadata.iptc, "8bim": metadata.photoshop}.items():
        if block:
            text.add_text(PNG_PROFILE + kind, f"\n{kind}\n{len(block):8}\n{block.hex()}\n")
    chunks = io.BytesIO()
    binary = metadata.color_chunks | {b"cICP": metadata.code_points, b"eXIf": metadata.exif}
    for name, body in [*binary.items(), *(c[:2] for c in text.chunks)]:
        if body:
            PngImagePlugin.putchunk(chunks, name, body)
    return png[:33] + chunks.getvalue() + png[33:]  # the signature and header chunk take 33 bytes


def _tiff_with(tiff: bytes, tags: dict[int, Any]) -> bytes:
    """Append the tags' values, then a new first directory that lists both old and new entries."""
    if not tags:
        return tiff
    tiff += bytes(len(tiff) % 2)
    order = "<" if tiff.startswith(b"II") else ">"
    directory = TiffImagePlugin.ImageFileDirectory_v2(tiff[:8])
    directory.update(tags)
    added = directory.tobytes(len(tiff))
    entries = sorted(struct.iter_unpack(order + "H10s", tiff[_directory(tiff)] + added[2 : 2 + 12 * len(tags)]))
    table = struct.pack(order + "H", len(entries)) + b"".join(struct.pack(order + "H10s", *e) for e in entries)
    return b"".join([tiff[:4], struct.pack(order + "I", len(tiff) + len(added)), tiff[8:], added, table, bytes(4)])
