"""Tiling, scales and regions are checked with a stand-in network whose right answer is known."""

from operator import itemgetter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from keras import ops
from PIL import Image

import wmlib
from wmlib import images, metrics, settings
from wmlib.models import store
from wmlib.pairs import through_jpeg
from wmlib.removal import regions, repeats, scales, tiles
from wmlib.removal.runner import Runner

PHOTO = images.read_rgb(settings.SAMPLES / "bridge.jpg")
MARKED = wmlib.add_watermark(PHOTO, "Sample 2031", size=0.6, color="yellow")


@pytest.fixture(scope="module")
def red_remover():
    """Takes whatever is fully red for a mark, and lowers its red by 51."""

    def finder(inputs):
        red = ops.cast(inputs[0][..., :1] > 0.99, "float32")
        estimate = ops.concatenate([20 * red - 10, 0 * red, -0.2 * red, 0 * red, 0 * red], -1)
        return [estimate, 40 * ops.average_pool(red, 16) - 10]

    return SimpleNamespace(name="remover", finder=finder, restorer=itemgetter(1), polisher=itemgetter(1))


@pytest.mark.parametrize("seed", range(20))
def test_tiles_rebuild_any_picture_exactly(seed):
    rng = np.random.default_rng(seed)
    picture = rng.integers(0, 256, (*rng.integers(1, 900, 2), 3), np.uint8)
    sizes = []

    def copy(window):
        sizes.extend(picture[window].shape[:2])
        return picture[window]

    assert np.array_equal(tiles.assemble(picture.shape, copy, tile=256), picture)
    assert max(sizes) <= 256


def test_tiles_that_disagree_leave_no_seam():
    blank = np.zeros((380, 380, 1), np.uint8)
    joined = tiles.assemble(blank.shape, lambda at: blank[at] + 60 * (at[0].start != at[1].start), tile=256).astype(int)
    assert np.ptp(joined) == 60
    assert max(np.abs(np.diff(joined, axis=axis)).max() for axis in (0, 1)) <= 2


def test_a_mark_across_tiles_and_scales_is_restored_exactly(red_remover):
    photo = np.full((1100, 1300, 3), 90, np.uint8)
    photo[300:800, 200:1100, 0] = 255
    expected = np.where(photo == 255, 204, photo)
    assert np.array_equal(scales.remove(red_remover, photo).pixels, expected)


def test_a_speck_is_left_alone_unless_hinted(red_remover):
    photo = np.full((64, 64, 3), 90, np.uint8)
    photo[10:13, 10:13, 0] = photo[50:53, 50:53, 0] = 255
    assert np.array_equal(wmlib.remove(photo, model=red_remover), photo)
    hint = np.zeros((64, 64), bool)
    hint[:32] = True
    result = wmlib.remove(photo, hint, red_remover)
    assert (result[11, 11, 0], result[51, 51, 0]) == (204, 255)


def lattice(rng, side=300):
    """The estimate of a random glyph on a random lattice, and the lattice's two steps."""
    down, across = rng.integers(45, 90, 2)
    cell = np.zeros((down, across), bool)
    cell[:30, :36] = (rng.random((10, 12)) < 0.5).repeat(3, 0).repeat(3, 1)
    ink = np.tile(cell, (7, 7))[:side, :side, None]
    return np.where(ink, np.float32([6, 0.8, -0.3, -0.2, -0.1]), np.float32([-6, 0, 0, 0, 0])), down, across


@pytest.mark.parametrize("seed", range(8))
def test_copies_of_a_tiled_mark_mend_each_other_and_another_mark_stays(seed):
    rng = np.random.default_rng(seed)
    truth, down, across = lattice(rng)
    shifts = repeats.find(repeats.probability(truth[..., 0]))
    assert {(down, 0), (0, -across)} <= set(shifts) and not np.any(np.mod(shifts, (down, across)))
    found = truth + rng.normal(0, 0.1, truth.shape).astype(np.float32)
    missed, logo = np.s_[2 * down : 2 * down + 30, 2 * across : 2 * across + 36], np.s_[down + 32 : down + 44, 100:160]
    found[missed], found[logo] = (-6, 0, 0, 0, 0), (6, 0.5, 0.1, 0.1, 0.1)
    pooled = repeats.pooled(found)
    assert np.array_equal(pooled[missed][..., 0] > 0, truth[missed][..., 0] > 0)
    assert np.allclose(pooled[logo][2:-2, 2:-2], found[logo][2:-2, 2:-2])
    assert np.median(np.abs(pooled - truth)[..., 1:]) < 0.6 * np.median(np.abs(found - truth)[..., 1:])


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (7, 3), (200, 260)])
def test_noise_lines_and_blanks_are_not_pooled(shape):
    noise = np.random.default_rng(0).normal(0, 4, (*shape, 5)).astype(np.float32)
    lines = np.full_like(noise, -6)
    lines[::40] = 6
    for estimate in (lines, noise * 0, *[noise] * (min(shape) > 10)):
        assert repeats.pooled(estimate) is estimate


def test_a_doubtful_region_is_left_alone():
    presence = np.full((28, 28), -10.0)
    presence[2, 2:9], presence[10, 2:9], presence[20, 2:9] = regions.SURE - 0.1, regions.POSSIBLE + 0.1, -10
    photo = np.random.default_rng(0).integers(0, 256, (448, 448, 3), np.uint8)
    assert not regions.confirmed(presence, photo, presence.copy).any()
    presence[20, 2:9] = [regions.SURE] + [regions.POSSIBLE + 0.1] * 6
    assert regions.confirmed(presence, photo, presence.copy)[[2, 10, 20], 8].tolist() == [False, False, True]
    assert not regions.confirmed(presence, np.tile(photo, (4, 4, 1)), presence.copy).any()


@pytest.mark.parametrize(
    ("first", "second", "kept"), [(1, -2, False), (-1, 2, True), (7, None, True), (-4, None, False)]
)
def test_only_a_close_call_gets_a_second_look(first, second, kept):
    def presence(margin):
        return np.pad([[regions.SURE + margin]], 13, constant_values=-10)

    photo = np.random.default_rng(0).integers(0, 256, (432, 432, 3), np.uint8)
    assert regions.confirmed(presence(first), photo, lambda: presence(second)).any() == kept


@pytest.mark.parametrize(("margin", "kept"), [(-1, True), (-4, False)])
def test_a_coarser_scale_stands_in_for_the_second_look(margin, kept):
    presence = np.pad([[regions.SURE + margin]], 13, constant_values=-10)
    photo = np.random.default_rng(0).integers(0, 256, (432, 432, 3), np.uint8)
    assert regions.confirmed(presence, photo, pytest.fail, vouched=np.ones((27, 27), bool)).any() == kept


def test_a_mask_stands_in_for_the_second_look(red_remover, monkeypatch):
    photo, looks = np.random.default_rng(0).integers(0, 200, (64, 64, 3), np.uint8), []
    photo[16:22, 16:32, 0] = 255  # enough of a cell for a close call
    runner = Runner.of(red_remover)
    monkeypatch.setattr(runner, "look_again", lambda *seen: looks.append(1) or runner.find(*seen)[1])
    assert wmlib.remove(photo, np.ones((64, 64), bool), red_remover)[18, 20, 0] == 204 and not looks
    wmlib.remove(photo, model=red_remover)
    assert looks


def test_the_second_look_lines_up_with_the_first(red_remover):
    photo, hint = np.zeros((2, 100, 70, 3), np.uint8)
    photo[16:32, 32:48] = 255
    runner = Runner.of(red_remover)
    first = runner.find(photo, hint[..., :1])[1]
    assert first[1, 2] > 0 and np.array_equal(runner.look_again(photo, hint[..., :1]), first)


@pytest.mark.parametrize("quality", [None, 90])
def test_a_screenshot_needs_more_proof_than_a_photo(quality):
    screenshot = np.full((400, 440, 3), 245, np.uint8)
    for line in range(6):
        cv2.putText(screenshot, "File  Edit  View", (20, 40 + 60 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (30, 30, 30))
    screenshot, photo = (through_jpeg(each, quality) if quality else each for each in (screenshot, MARKED[:448, :448]))
    assert (regions.doubt(screenshot), regions.doubt(photo)) == (regions.FLAT_DOUBT, 0)


def test_the_shipped_remover_takes_a_mark_off_and_keeps_the_rest_bit_for_bit():
    result, probability = wmlib.remove(MARKED), wmlib.detect(MARKED)
    assert metrics.psnr(result, PHOTO) > metrics.psnr(MARKED, PHOTO) + 4
    assert np.array_equal(result[probability == 0], MARKED[probability == 0])
    assert (probability == 0).mean() > 0.85
    assert metrics.mask_f1(probability, (MARKED != PHOTO).any(-1)) > 0.7


def test_the_shipped_remover_leaves_a_clean_photo_alone():
    assert np.array_equal(wmlib.remove(PHOTO), PHOTO)


def test_a_large_mark_on_a_large_photo_comes_off():
    photo = cv2.resize(PHOTO, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    marked = wmlib.add_watermark(photo, "Proof", size=0.5, color="yellow")
    assert metrics.psnr(wmlib.remove(marked), photo) > metrics.psnr(marked, photo) + 3


def test_nothing_changes_outside_a_mask():
    left = np.zeros(PHOTO.shape[:2], bool)
    left[:, :350] = True
    result = wmlib.remove(MARKED, mask=left)
    assert np.array_equal(result[~left], MARKED[~left]) and not np.array_equal(result, MARKED)


def test_the_result_does_not_depend_on_where_a_loose_mask_ends():
    rows, columns = np.nonzero((MARKED != PHOTO).any(-1))
    errors = []
    for slack in range(8, 12):
        box = np.zeros(PHOTO.shape[:2], bool)
        box[rows.min() - slack : rows.max() + slack, columns.min() - slack : columns.max() + slack] = True
        errors.append(metrics.psnr(wmlib.remove(MARKED, mask=box), PHOTO))
    assert np.ptp(errors) < 0.1


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 500, 3), (65, 47), (37, 1401, 3), (50, 50, 4)])
def test_arrays_keep_their_shape(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    result = wmlib.remove(image)
    assert (result.shape, result.dtype, wmlib.detect(image).shape) == (shape, np.uint8, shape[:2])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "CMYK"])
def test_pil_images_keep_their_mode(mode):
    image = Image.fromarray(MARKED[200:300, 100:400]).convert(mode)
    result = wmlib.remove(image)
    assert (result.mode, result.size) == (mode, image.size)


def test_new_sizes_are_not_traced_again():
    calls = []
    runner = Runner(lambda image: calls.append(1) or image)
    for side in (5, 40, 100):
        assert np.array_equal(runner.generate(PHOTO[:side, :side]), PHOTO[:side, :side])
    assert len(calls) == 1


def test_both_precisions_agree_within_a_grey_level():
    results = [
        wmlib.remove(MARKED[160:352, 100:600], model=store.load_model(precision=p)) for p in ("float32", "bfloat16")
    ]
    assert np.abs(results[0].astype(int) - results[1]).mean() < 1


def test_an_autoencoder_serves_as_a_model_too():
    model, mask = store.build("autoencoder", filters=[4, 4]), np.tri(45, 70, dtype=bool)
    result = wmlib.remove(PHOTO[:45, :70], mask, model)
    assert np.array_equal(result[~mask], PHOTO[:45, :70][~mask])
    assert (result[mask] != PHOTO[:45, :70][mask]).mean() > 0.9
