"""Show pixels of any kind to an edit as upright 8-bit RGB, and carry only its changes back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import ExifTags, Image

from wmlib.errors import WmlibError
from wmlib.formats.metadata import Metadata

Edit = Callable[[np.ndarray], np.ndarray]  # upright uint8 HxWx3 RGB in, the same shape out

STRIP_ROWS = 128  # working in strips keeps temporary arrays small
LUMA = np.array([0.299, 0.587, 0.114])
# EXIF orientation: whether to swap the axes, then the step along rows and along columns
TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass(frozen=True, eq=False)
class Picture:
    """An image as it is stored."""

    pixels: np.ndarray  # HxWxC, uint8 or uint16: grey, RGB or CMYK, then alpha if there is any
    cmyk: bool = False
    orientation: int = 1
    format: str = "png"
    lossless: bool = True
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def colors(self) -> int:
        """The number of channels before alpha."""
        return 4 if self.cmyk else 3 if self.pixels.shape[2] >= 3 else 1

    @property
    def alpha(self) -> np.ndarray | None:
        """The stored HxW alpha channel, if there is one."""
        return self.pixels[..., self.colors] if self.pixels.shape[2] > self.colors else None

    @property
    def rgb(self) -> np.ndarray:
        """A new upright uint8 HxWx3 array for an edit. Fully transparent pixels show as white."""
        rgb = np.empty((*self.pixels.shape[:2], 3), np.uint8)
        for rows in self._strips():
            rgb[rows] = self._shown(rows)
        return np.ascontiguousarray(self.upright(rgb))

    def edited(self, rgb: np.ndarray) -> Picture:
        """This picture with the pixels changed where `rgb` differs from `self.rgb`; itself if none do."""
        if rgb.dtype != np.uint8 or rgb.shape != (*self.upright(self.pixels).shape[:2], 3):
            raise ValueError(f"an edit must return uint8 RGB of the size it was given, not {rgb.dtype} {rgb.shape}")
        rgb, pixels = self.stored(rgb), self.pixels
        for rows in self._strips():
            differs = rgb[rows] != self._shown(rows)
            changed = differs[..., 0] | differs[..., 1] | differs[..., 2]
            if self.alpha is not None:
                changed &= self.alpha[rows] > 0
            if changed.any():
                pixels = pixels.copy() if pixels is self.pixels else pixels
                colors = pixels[rows, :, : self.colors]
                colors[changed] = _native(colors[changed], rgb[rows][changed])
        return self if pixels is self.pixels else replace(self, pixels=pixels)

    def upright(self, stored: np.ndarray) -> np.ndarray:
        """View an array that is laid out like `pixels` the way a viewer shows it."""
        swap, down, across = TURNS.get(self.orientation, (0, 1, 1))
        return stored.swapaxes(0, swap)[::down, ::across]

    def stored(self, upright: np.ndarray) -> np.ndarray:
        """The inverse of `upright`."""
        swap, down, across = TURNS.get(self.orientation, (0, 1, 1))
        return upright[::down, ::across].swapaxes(0, swap)

    def _strips(self) -> list[slice]:
        return [slice(top, top + STRIP_ROWS) for top in range(0, len(self.pixels), STRIP_ROWS)]

    def _shown(self, rows: slice) -> np.ndarray:
        colors = eight_bit(self.pixels[rows, :, : self.colors])
        if self.cmyk:
            paper = 255 - colors.astype(np.uint16)
            colors = ((paper[..., :3] * paper[..., 3:] + 127) // 255).astype(np.uint8)
        return colors if self.alpha is None else np.where(self.alpha[rows, :, None] > 0, colors, 255)


def eight_bit(samples: np.ndarray) -> np.ndarray:
    """The high byte of each sample."""
    return samples if samples.dtype == np.uint8 else (samples >> 8).astype(np.uint8)


def _native(old: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The NxC samples nearest to `old` that show as the Nx3 `rgb`."""
    new = rgb
    if old.shape[1] == 1:
        new = np.rint(rgb @ LUMA)[:, None]
    elif old.shape[1] == 4:  # black ink stays unless it is too dark for the new colour
        black = np.minimum(eight_bit(old[:, 3:]), 255 - rgb.max(axis=1, keepdims=True))
        new = np.hstack([np.rint(255 - 255.0 * rgb / np.maximum(255 - black, 1)), black])
    new = new.astype(old.dtype)
    return new if old.dtype == np.uint8 else new << 8 | old & 255  # the low byte holds detail the edit never saw


def as_picture(image: Image.Image | np.ndarray) -> Picture:
    """Wrap a PIL image or a uint8 array."""
    if isinstance(image, Image.Image):
        return _from_pil(image)
    if not isinstance(image, np.ndarray):
        raise WmlibError(f"expected a PIL image or a uint8 array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise WmlibError(f"expected a uint8 array with values from 0 to 255, not {image.dtype}")
    if image.size == 0 or image.ndim < 2 or image.shape[2:] not in [(), (1,), (3,), (4,)]:
        raise WmlibError(f"expected a non-empty array of shape HxW, HxWx1, HxWx3 or HxWx4, not {image.shape}")
    return Picture(np.atleast_3d(image))


def _from_pil(image: Image.Image) -> Picture:
    if 0 in image.size or image.mode == "F":
        raise WmlibError(f"expected a non-empty image of integers, not mode {image.mode} and size {image.size}")
    try:
        image.load()  # before asking for the orientation: Pillow turns a TIFF as it loads
    except OSError as error:
        raise WmlibError(f"{getattr(image, 'filename', '') or 'image'}: {error}") from error
    if image.mode.startswith("I"):
        pixels = np.asarray(image)
        if pixels.min() < 0 or pixels.max() > 65535:
            raise WmlibError("expected an image of at most 16 bits, with values from 0 to 65535")
        pixels = pixels.astype(np.uint16)
    else:
        mode = "CMYK" if image.mode == "CMYK" else "L" if Image.getmodebase(image.mode) == "L" else "RGB"
        pixels = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
    return Picture(np.atleast_3d(pixels), image.mode == "CMYK", image.getexif().get(ExifTags.Base.Orientation, 1))


def as_rgb(image: Image.Image | np.ndarray) -> np.ndarray:
    """The upright RGB array that an edit of `image` sees."""
    return as_picture(image).rgb


def orient_like(upright: np.ndarray, image: Image.Image | np.ndarray) -> np.ndarray:
    """Turn an upright map so that it lines up with `np.asarray(image)`."""
    return np.ascontiguousarray(as_picture(image).stored(upright))


def apply[AnyImage: (Image.Image, np.ndarray)](image: AnyImage, edit: Edit) -> AnyImage:
    """Edit a PIL image or a uint8 array. The result is new, with the input's type, size and orientation."""
    picture = as_picture(image)
    pixels = picture.edited(edit(picture.rgb)).pixels
    if isinstance(image, np.ndarray):
        return pixels.reshape(image.shape).copy()
    if image.mode.startswith("I"):
        result = Image.frombytes(image.mode, image.size, pixels.astype(np.asarray(image).dtype).tobytes())
    else:
        mode = "CMYK" if picture.cmyk else ["L", "LA", "RGB", "RGBA"][pixels.shape[2] - 1]
        result = Image.frombytes(mode, image.size, pixels.tobytes())
    result.info = image.info.copy()
    if picture.alpha is not None:
        result.info.pop("transparency", None)  # the key has become an alpha channel
    if picture.orientation != 1:
        result.getexif()[ExifTags.Base.Orientation] = picture.orientation
    return result
