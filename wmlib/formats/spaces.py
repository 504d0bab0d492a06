"""Colour spaces that a file gives by code points (ITU-T H.273) instead of a profile. libvips drops them."""

import re

import pyvips

from wmlib.errors import WmlibError

# Unspecified, sRGB and the television standards, which viewers treat alike
USUAL_PRIMARIES, USUAL_TRANSFERS = {1, 2, 5, 6}, {1, 2, 6, 13, 14, 15}
DISPLAY_P3 = 12
FULL_RANGE_RGB = b"\0\1"


def code_points(data: bytes, format: str, has_profile: bool) -> bytes:
    """Primaries, transfer, matrix and range of the decoded pixels; nothing if the file needs none."""
    if format == "png":
        found = re.search(b"\0\0\0\4cICP(....)", data[: data.find(b"IDAT")], re.DOTALL)
        return found[1] if found else b""
    if format in ("avif", "heic") and not has_profile:  # beside a profile, they may describe a gain map
        found = re.search(b"colrnclx\0(.)\0(.)", data, re.DOTALL)
        return found[1] + found[2] + FULL_RANGE_RGB if found and not _usual(found[1] + found[2]) else b""
    return b""


def profile(points: bytes, format: str) -> bytes:
    """An ICC profile that says the same, for a format that is written without code points."""
    if not points or _usual(points):
        return b""
    if points[0] == DISPLAY_P3 and points[1] in USUAL_TRANSFERS:
        return pyvips.Image.profile_load("p3")
    raise WmlibError(f"this image's HDR or wide-gamut colours cannot be written as {format.upper()}; choose png")


def _usual(points: bytes) -> bool:
    return points[0] in USUAL_PRIMARIES and points[1] in USUAL_TRANSFERS
