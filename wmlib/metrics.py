"""How close a result is to the clean photo. Images are uint8, or floats from 0 to 1; errors are on the 0-1 scale."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from wmlib.errors import WmlibError

MAX_PSNR = 60.0  # equal images would score infinity, and swamp any average
PREWITT = np.array([[1, 0, -1]] * 3) / 3


def rmse(result: ArrayLike, clean: ArrayLike) -> float:
    """Root mean squared error over all pixels and channels: 0 is perfect."""
    result, clean = _comparable(result, clean)
    return float(np.sqrt(np.mean((result - clean) ** 2)))


def psnr(result: ArrayLike, clean: ArrayLike) -> float:
    """Peak signal-to-noise ratio in dB, at most 60. Halving the RMSE adds 6 dB."""
    return float(20 * np.log10(1 / max(rmse(result, clean), 10 ** (-MAX_PSNR / 20))))


def ssim(result: ArrayLike, clean: ArrayLike) -> float:
    """Structural similarity, averaged over every 7×7 window of every channel: 1 is perfect."""
    x, y = _comparable(result, clean)
    height, width = (min(7, side) for side in x.shape[:2])  # a tiny image gets a window that fits
    unbiased = height * width / max(height * width - 1, 1)

    def local_mean(image: np.ndarray) -> np.ndarray:
        return cv2.blur(image, (width, height), anchor=(0, 0))[: len(x) - height + 1, : x.shape[1] - width + 1]

    mean_x, mean_y = local_mean(x), local_mean(y)
    variances = unbiased * (local_mean(x * x + y * y) - mean_x**2 - mean_y**2)
    covariance = unbiased * (local_mean(x * y) - mean_x * mean_y)
    brightness = (2 * mean_x * mean_y + 0.01**2) / (mean_x**2 + mean_y**2 + 0.01**2)
    structure = (2 * covariance + 0.03**2) / (variances + 0.03**2)
    return float(np.mean(brightness * structure))


def gmsd(result: ArrayLike, clean: ArrayLike) -> float:
    """Gradient magnitude similarity deviation (Xue et al., 2014), which follows viewers' ratings: 0 is perfect."""

    def edges(image: np.ndarray) -> np.ndarray:
        grey = image @ (0.299, 0.587, 0.114) if image.shape[2:] == (3,) else image.reshape(*image.shape[:2], -1).mean(2)
        halved = cv2.blur(grey, (2, 2), anchor=(0, 0))[::2, ::2]
        return np.hypot(*(cv2.filter2D(halved, -1, kernel) for kernel in (PREWITT, PREWITT.T)))

    x, y = map(edges, _comparable(result, clean))
    return float(np.std((2 * x * y + 0.0026) / (x**2 + y**2 + 0.0026)))


def masked_rmse(result: ArrayLike, clean: ArrayLike, mask: ArrayLike) -> float:
    """RMSE over the pixels where `mask` is not zero, so a mark's alpha will do. An empty mask gives 0."""
    result, clean = _comparable(result, clean)
    inside = _plane(mask, result.shape[:2]) > 0
    return float(np.sqrt(np.mean((result[inside] - clean[inside]) ** 2))) if inside.any() else 0.0


def mask_f1(predicted: ArrayLike, truth: ArrayLike) -> float:
    """Overlap of the pixels `predicted` above one half with those where `truth` is not zero. Two empty masks give 1."""
    marked = _plane(truth, np.shape(truth)[:2]) > 0
    found = _plane(predicted, marked.shape) > 0.5
    total = found.sum() + marked.sum()
    return float(2 * (found & marked).sum() / total) if total else 1.0


def score(result: ArrayLike, marked: ArrayLike, clean: ArrayLike, mask: ArrayLike) -> dict[str, float]:
    """One row of a results table. `gain` is the PSNR won over doing nothing, in dB."""
    return {
        "rmse": rmse(result, clean),
        "psnr": psnr(result, clean),
        "gain": psnr(result, clean) - psnr(marked, clean),
        "ssim": ssim(result, clean),
        "gmsd": gmsd(result, clean),
        "rmse_inside": masked_rmse(result, clean, mask),
        "rmse_outside": masked_rmse(result, clean, np.asarray(mask) <= 0),
    }


def _scaled(image: ArrayLike) -> np.ndarray:
    image = np.asarray(image)
    if image.ndim not in (2, 3) or image.size == 0:
        raise WmlibError(f"expected one image of height × width or height × width × channels, not shape {image.shape}")
    if image.dtype.kind == "u":
        return image / np.iinfo(image.dtype).max
    scaled = image.astype(np.float64)
    if not np.all(np.abs(scaled) <= 2):  # a network may overshoot a little; 0-255 or NaN is a mistake
        raise WmlibError(f"expected uint8 or values from 0 to 1, not {image.dtype} from {image.min()} to {image.max()}")
    return scaled


def _comparable(result: ArrayLike, clean: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    if np.shape(result) != np.shape(clean):
        raise WmlibError(f"cannot compare images of different shapes: {np.shape(result)} and {np.shape(clean)}")
    return _scaled(result), _scaled(clean)


def _plane(mask: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape not in (shape, (*shape, 1)) or len(shape) != 2:
        raise WmlibError(f"expected a mask of height × width {shape}, not shape {mask.shape}")
    return _scaled(mask > 0 if mask.dtype == np.uint8 and mask.max(initial=0) == 1 else mask).reshape(shape)
