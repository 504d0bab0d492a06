"""Finding fonts, and choosing one that can draw a text."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib import metadata, resources
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from PIL import ImageFont, features

from wmlib.errors import WmlibError

SUFFIXES = {".ttf", ".otf", ".ttc"}
DEFAULT_PACKAGES = ("fontpkg_noto_sans", "fontpkg_noto_sans_arabic", "fontpkg_noto_sans_thai")


def find(folder: Path) -> list[Path]:
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES and not p.name.startswith("."))


@cache
def installed() -> tuple[Path, ...]:
    """The fonts that install with wmlib. Others on the machine are left out, so that a seed means the same anywhere."""
    packages = sorted(name.replace("-", "_") for name in metadata.requires("wmlib") or [] if name.startswith("fontpkg"))
    return tuple(font for package in packages for font in _in_package(package))


def _in_package(package: str) -> list[Path]:
    return find(Path(str(resources.files(package))))


@cache
def symbols() -> Path:
    """DejaVu Sans, which comes with Matplotlib: pictographs, and Hebrew, Armenian and Georgian letters."""
    return Path(str(metadata.distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")))


@cache
def _description(font: Path) -> tuple[str, frozenset[int]]:
    try:
        with TTFont(font, fontNumber=0, lazy=True) as file:
            return file["name"].getBestFamilyName() or font.stem, frozenset(file.getBestCmap() or ())
    except (OSError, TTLibError) as error:
        raise WmlibError(f"{font}: cannot be read as a font ({error})") from error


def family(font: Path) -> str:
    return _description(font)[0]


def printable(text: str) -> str:
    """The text with its accents composed, tabs as spaces and any line ending as a newline."""
    return "\n".join(unicodedata.normalize("NFC", text).expandtabs(4).splitlines())


def missing(font: Path, text: str) -> list[str]:
    """The characters of `text` that `font` would draw as boxes."""
    return [c for c in text if ord(c) not in _description(font)[1] and c != "\n" and unicodedata.category(c) != "Cf"]


def for_text(text: str, font: Path | None = None) -> Path:
    """Return `font`, or else a default one, after checking that it draws all of `text` properly."""
    upright = [path for package in DEFAULT_PACKAGES for path in _in_package(package) if "Italic" not in path.name]
    candidates: Iterable[Path] = [font] if font else [*upright, symbols()]
    best = min(candidates, key=lambda path: len(missing(path, text)))
    if lacking := missing(best, text):
        subject = f"{font} has no" if font else "no built-in font draws this text: one lacks the"
        raise WmlibError(
            f"{subject} character {lacking[0]!r} (U+{ord(lacking[0]):04X}); give one that has it with --font"
        )
    if not features.check("raqm") and any(_needs_shaping(character) for character in text):
        raise WmlibError("this script needs the FriBiDi library to be drawn properly: install it, or use --logo")
    return best


def _needs_shaping(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") or unicodedata.category(character) in ("Mn", "Mc")


def load(font: Path, size: float, weight: float | None = None) -> ImageFont.FreeTypeFont:
    """Open a font. `weight` (400 is regular, 700 bold) applies to variable fonts only."""
    loaded = ImageFont.truetype(font, size)
    if weight and "[" in font.name:
        axes = loaded.get_variation_axes()
        loaded.set_variation_by_axes([weight if axis["name"] == b"Weight" else axis["default"] or 0 for axis in axes])
    return loaded
