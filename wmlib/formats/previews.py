"""Take copies of the picture out of EXIF and XMP. They would go on showing it as it was before it was marked."""

import io
import re
from contextlib import suppress

from PIL import JpegImagePlugin

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
BOUNDARY = re.compile(JPEG_START + b"|" + JPEG_END)
BASE64_PICTURE = re.compile(rb"""(?<=["'>])\s*+(?:/9j/|iVBORw0KGgo)(?:[\w+/=\s]|&#\w+;)++(?=["'<])""")


def blanked(exif: bytes) -> bytes:
    """Zeros in place of each JPEG, also those in a camera maker's own notes. All offsets stay valid."""
    for start in [found.start() for found in re.finditer(JPEG_START, exif)]:
        with suppress(SyntaxError, OSError, ValueError):  # other data, which only starts like a JPEG
            JpegImagePlugin.JpegImageFile(stream := io.BytesIO(exif[start:]))
            header_end = start + stream.tell()
            # One that is cut short loses only its header: what follows it may be a credit.
            boundary = BOUNDARY.search(exif, header_end)
            end = boundary.end() if boundary and boundary[0] == JPEG_END else header_end
            exif = exif[:start] + bytes(end - start) + exif[end:]
    return exif


def out_of_xmp(xmp: bytes) -> bytes:
    """Editors keep thumbnails here, and phones the whole photo, from before a portrait's blur."""
    return BASE64_PICTURE.sub(b"", xmp)
