"""A JPEG's XMP, Photoshop resources and comments. libvips carries at most one segment of each, and not a full one."""

import io
from typing import NamedTuple

from PIL import JpegImagePlugin

from wmlib.errors import WmlibError
from wmlib.formats import extended_xmp

XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
PHOTOSHOP_PREFIX = b"Photoshop 3.0\0"
APP1, APP13, COMMENT = b"\xff\xe1", b"\xff\xed", b"\xff\xfe"
ROOM = 65_533  # bytes in a segment


class Description(NamedTuple):
    xmp: bytes
    xmp_extension: bytes
    photoshop: bytes
    comments: tuple[bytes, ...]


def describe(data: bytes) -> Description:
    segments = JpegImagePlugin.JpegImageFile(io.BytesIO(data)).applist

    def bodies(kind: str, prefix: bytes = b"") -> list[bytes]:
        return [body.removeprefix(prefix) for name, body in segments if name == kind and body.startswith(prefix)]

    xmp = next(iter(bodies("APP1", XMP_PREFIX)), b"")
    extension = extended_xmp.read(xmp, bodies("APP1"))
    return Description(xmp, extension, b"".join(bodies("APP13", PHOTOSHOP_PREFIX)), tuple(bodies("COM")))


def described(data: bytes, description: Description) -> bytes:
    """The file with this description added."""
    xmp, extension = extended_xmp.split(description.xmp, description.xmp_extension)
    if len(XMP_PREFIX + xmp) > ROOM:
        raise WmlibError("JPEG cannot hold this image's XMP metadata")
    segments = [(APP1, body) for body in (xmp and XMP_PREFIX + xmp, *extension) if body]
    resources, part = description.photoshop, ROOM - len(PHOTOSHOP_PREFIX)
    segments += [(APP13, PHOTOSHOP_PREFIX + resources[at : at + part]) for at in range(0, len(resources), part)]
    segments += [(COMMENT, comment) for comment in description.comments]
    place = 2
    while data[place + 1] >> 4 == 0xE:  # readers expect JFIF and EXIF first
        place += 2 + int.from_bytes(data[place + 2 : place + 4])
    return data[:place] + b"".join(kind + (len(body) + 2).to_bytes(2) + body for kind, body in segments) + data[place:]
