import cv2
import numpy as np
import pytest
from skimage import metrics as reference

from wmlib import images, metrics, settings
from wmlib.errors import WmlibError


def pair(shape, seed=0):
    random = np.random.default_rng(seed)
    clean = random.integers(0, 256, shape, "uint8")
    return np.clip(clean + random.normal(5, 30, shape), 0, 255).astype("uint8"), clean


@pytest.mark.parametrize("shape", [(40, 31, 3), (7, 7, 3), (20, 33), (9, 12, 1), (16, 16, 4), (5, 5, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scikit_image(shape, seed):
    result, clean = pair(shape, seed)
    options = {"channel_axis": 2 if len(shape) == 3 else None, "win_size": min(7, shape[0])}
    for given in (result, result / 255, np.float32(result / 255), result.astype("uint16") * 257):
        assert metrics.rmse(given, clean) == pytest.approx(reference.mean_squared_error(result, clean) ** 0.5 / 255)
        assert metrics.psnr(given, clean) == pytest.approx(reference.peak_signal_noise_ratio(clean, result))
        assert metrics.ssim(given, clean) == pytest.approx(reference.structural_similarity(result, clean, **options))


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 20, 3), (20, 2, 3), (4, 6), (16, 16, 3)])
def test_defined_for_equal_and_tiny_images_and_any_mask(shape):
    result, clean = pair(shape)
    perfect = {"rmse": 0, "psnr": 60, "gain": 0, "ssim": 1, "gmsd": 0, "rmse_inside": 0, "rmse_outside": 0}
    for mask in (np.zeros(shape[:2]), np.ones(shape[:2])):
        assert metrics.score(clean, clean, clean, mask) == pytest.approx(perfect)
    assert -1 <= metrics.ssim(result, clean) < 1


@pytest.mark.parametrize("on", [True, 1, 0.2, np.uint8(1), np.uint8(255)])
@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 1)])
def test_score_separates_inside_from_outside(on, shape):
    clean, mask = np.zeros((8, 8, 3)), np.zeros(shape, np.asarray(on).dtype)
    marked = clean.copy()
    marked[:2], mask[:2] = 0.4, on
    score = metrics.score(marked / 2, marked, clean, mask)
    assert [score[name] for name in ("rmse", "rmse_inside", "rmse_outside")] == pytest.approx([0.1, 0.2, 0])
    assert score["gain"] == pytest.approx(6.0206, abs=1e-4)


def test_gmsd_sees_lost_edges_but_hardly_a_change_of_brightness():
    photo = images.read_rgb(settings.SAMPLES / "bridge.jpg") // 2
    blurred = [metrics.gmsd(cv2.GaussianBlur(photo, (0, 0), sigma), photo) for sigma in (1, 2, 4)]
    assert [metrics.gmsd(photo + brighter, photo) for brighter in (0, 40)] == pytest.approx([0, 0], abs=1e-9)
    assert 0 < blurred[0] < blurred[1] < blurred[2]


def test_mask_f1():
    truth, empty = np.array([[0.3, 0.3, 0, 0]]), np.zeros((1, 4))
    assert metrics.mask_f1(np.array([[0.9, 0.4, 0.6, 0]]), truth) == 0.5
    assert metrics.mask_f1(np.uint8([[255, 255, 100, 0]]), truth) == 1
    assert metrics.mask_f1(np.uint8([[1, 1, 0, 0]]), truth) == 1
    assert metrics.mask_f1(empty, truth) == metrics.mask_f1(truth > 0, empty) == 0
    assert metrics.mask_f1(empty, empty) == 1


@pytest.mark.parametrize("metric", [metrics.rmse, metrics.psnr, metrics.ssim, metrics.mask_f1])
def test_bad_images_are_named(metric):
    good = np.zeros((8, 8))
    with pytest.raises(WmlibError, match=r"\(8, 1\)"):  # NumPy would broadcast this silently
        metric(np.zeros((8, 1)), good)
    for value in (255.0, np.nan):
        with pytest.raises(WmlibError, match="from 0 to 1"):
            metric(good + value, good)
    for shape in ((0, 8), (8,), (2, 8, 8, 3)):
        with pytest.raises(WmlibError, match="height × width"):
            metric(np.zeros(shape), np.zeros(shape))


def test_a_mask_of_another_shape_is_named():
    with pytest.raises(WmlibError, match=r"mask .*\(8, 9\), not shape \(9, 8\)"):
        metrics.masked_rmse(*pair((8, 9, 3)), np.ones((9, 8)))
