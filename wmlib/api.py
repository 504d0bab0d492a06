"""The public functions. TensorFlow loads with the first call that needs a network."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from wmlib import images
from wmlib.marks.owner import Mark

if TYPE_CHECKING:
    import keras

    from wmlib.removal.scales import Removal

Mask = Image.Image | np.ndarray | Path | str


def load_model(name_or_path: Path | str = "remover") -> keras.Model:
    """Load a shipped model by name, a model file, or the model of a run folder."""
    from wmlib.models import store

    return store.load_model(name_or_path)


def remove[ImageType: (Image.Image, np.ndarray)](
    image: ImageType, mask: Mask | None = None, model: keras.Model | Path | str | None = None
) -> ImageType:
    """Take visible watermarks off a PIL image or uint8 array, and return the same type and size.

    With `mask`, which may be a rough box, only the pixels in it can change, and doubtful marks there go too.
    """
    hint = None if mask is None else images.as_mask(mask, image)
    return images.apply(image, lambda photo: removal(photo, hint, model).pixels)


def detect(image: Image.Image | np.ndarray, model: keras.Model | Path | str | None = None) -> np.ndarray:
    """The probability of a mark at each pixel, as float32. `remove` keeps every pixel at which it is 0."""
    return images.orient_like(removal(images.as_rgb(image), None, model).probability / np.float32(255), image)


def add_watermark[ImageType: (Image.Image, np.ndarray)](
    image: ImageType,
    text: str | None = None,
    *,
    logo: Path | str | None = None,
    opacity: float = 0.5,
    size: float | None = None,
    position: str | None = None,
    color: str | tuple[int, int, int] | None = None,
    font: Path | str | None = None,
    tiled: bool = False,
    angle: float | None = None,
    harden: bool = False,
    seed: int = 0,
) -> ImageType:
    """Put a text or a logo on a PIL image or uint8 array, and return the same type and size. See `Mark`."""
    mark = Mark(text, logo, opacity, size, position, color, font, tiled, angle, harden)
    return images.apply(image, lambda photo: mark.apply(photo, seed))


def removal(photo: np.ndarray, hint: np.ndarray | None, model: keras.Model | Path | str | None) -> Removal:
    """Result and map together, for an upright RGB array."""
    from wmlib.models import store
    from wmlib.removal import scales

    if model is None or isinstance(model, str | Path):
        path = store.locate(model or "remover").resolve()
        model = _loaded(path, path.stat().st_mtime_ns)
    return scales.remove(model, photo, hint)


@lru_cache(4)
def _loaded(path: Path, modified: int) -> keras.Model:
    return load_model(path)
