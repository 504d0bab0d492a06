"""An owner's own mark: their text or logo, put on a picture of any size."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from wmlib.errors import WmlibError
from wmlib.marks import fonts, hardening, layers, stamps

# Where the mark lies in the room that the margins leave it, from left to right and from top to bottom.
POSITIONS = {
    "top-left": (0, 0), "top": (0.5, 0), "top-right": (1, 0),
    "left": (0, 0.5), "center": (0.5, 0.5), "right": (1, 0.5),
    "bottom-left": (0, 1), "bottom": (0.5, 1), "bottom-right": (1, 1),
}  # fmt: skip
MARGIN = 0.03  # of the shorter side


@dataclass(frozen=True)
class Mark:
    text: str | None = None
    logo: Path | str | None = None
    opacity: float = 0.5
    size: float | None = None  # the share of the picture's width or height that it may fill: 0.5, or 0.2 when tiled
    position: str | None = None  # one of POSITIONS, or "random"; None is the centre, or near it when hardened
    color: str | tuple[int, int, int] | None = None  # white for text; a logo keeps its own colours
    font: Path | str | None = None
    tiled: bool = False
    angle: float | None = None  # degrees anticlockwise: 0, or 30 when tiled
    harden: bool = False

    def __post_init__(self) -> None:
        if (self.text is None) == (self.logo is None):
            raise WmlibError("give either a text or a logo")
        for name, value in (("opacity", self.opacity), ("size", self.size)):
            if value is not None and not 0 < value <= 1:
                raise WmlibError(f"{name} must be above 0 and at most 1, not {value}")
        if not np.isfinite(self.angle or 0):
            raise WmlibError(f"angle must be a number of degrees, not {self.angle}")
        if self.position not in (*POSITIONS, "random", None):
            raise WmlibError(f"unknown position {self.position!r}: choose from {', '.join(POSITIONS)}, random")
        self._draw(64)  # a bad font, logo or colour fails once, before any picture is read

    def apply(self, photo: np.ndarray, seed: int | list[int] = 0) -> np.ndarray:
        """Return a marked copy of an RGB array."""
        return self.applied(photo, seed)[0]

    def applied(self, photo: np.ndarray, seed: int | list[int] = 0) -> tuple[np.ndarray, np.ndarray]:
        """The marked copy, and the layer as it came to lie."""
        layer = self.layer((photo.shape[0], photo.shape[1]), seed)
        if not self.harden:
            return layers.blend(photo, layer, self.opacity), layer
        visibility = hardening.visibility(photo, layer, self.opacity)
        if self.position is None and not self.tiled:
            layer = hardening.moved(photo, layer, self.opacity)
        return hardening.blend(photo, layer, visibility), layer

    def layer(self, shape: layers.Shape, seed: int | list[int] = 0) -> np.ndarray:
        """The mark at full opacity, for a picture of this height and width. `seed` decides a random position."""
        frame = np.array(shape[::-1])
        share, angle = self.size_and_angle()
        stamp = self.fitted(frame * share, 0 if self.tiled else angle)
        place = {**POSITIONS, "random": np.random.default_rng(seed).random(2)}[self.position or "center"]
        extent = turned_size(stamp, angle)
        margin = np.minimum(MARGIN * min(shape), (frame - extent) / 2)
        x, y = margin + extent / 2 + (frame - 2 * margin - extent) * place
        if not self.tiled:
            return layers.place(stamp, shape, (x, y), angle)
        gap = round(0.6 * (stamp.width * stamp.height) ** 0.5)
        return layers.tile(stamp, shape, (x, y), angle, (gap, gap), stagger=0.5)

    def size_and_angle(self) -> tuple[float, float]:
        """With the defaults filled in."""
        size, angle = (0.2, 30) if self.tiled else (0.5, 0)
        return self.size or size, angle if self.angle is None else self.angle

    def fitted(self, box: np.ndarray, angle: float) -> Image.Image:
        """The largest stamp that, turned by `angle`, fits a box of this width and height."""
        stamp = self._draw(100)
        factor = min(box / turned_size(stamp, angle))
        return stamps.scaled(stamp, factor) if self.logo or factor < 0.04 else self._draw(100 * factor)

    def _draw(self, font_size: float) -> Image.Image:
        if self.logo:
            stamp = stamps.logo(Path(self.logo))
            return stamp if self.color is None else stamps.recolored(stamp, _rgb(self.color))
        text = fonts.printable(self.text or "")
        font = fonts.load(fonts.for_text(text, Path(self.font) if self.font else None), font_size, weight=600)
        stamp = stamps.text(text, font, stamps.WHITE if self.color is None else _rgb(self.color))
        if not stamp.getbbox():
            raise WmlibError("the text is blank")
        return stamp


def turned_size(stamp: Image.Image, angle: float) -> np.ndarray:
    cos, sin = abs(np.cos(np.radians(angle))), abs(np.sin(np.radians(angle)))
    return np.array([[cos, sin], [sin, cos]]) @ stamp.size


def _rgb(color: str | tuple[int, int, int]) -> stamps.Color:
    try:
        red, green, blue = ImageColor.getrgb(color)[:3] if isinstance(color, str) else bytes(list(color))
    except (TypeError, ValueError) as error:
        raise WmlibError(f"unknown colour {color!r}: use a name such as white, or a code such as #ff8800") from error
    return red, green, blue
