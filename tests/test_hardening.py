from dataclasses import replace

import cv2
import numpy as np
import pytest

import wmlib
from wmlib import Mark, images, metrics, photos
from wmlib.auditing import collection, trials
from wmlib.marks import hardening
from wmlib.pairs import Pairs

PHOTOS = [images.read_rgb(path, 384) for path in photos.find()]


@pytest.mark.parametrize("seed", range(24))
def test_a_hardened_mark_is_as_visible_and_changes_nothing_away_from_its_outline(seed):
    rng = np.random.default_rng(seed)
    photo = cv2.resize(PHOTOS[2 * seed], rng.integers(200, 1300, 2))
    plain = Mark(
        "© Studio",
        opacity=rng.uniform(0.15, 0.8),
        size=rng.uniform(0.2, 1),
        position=rng.choice([None, None, "center", "top-left", "random"]),
        color=rng.choice(["white", "black", "red"]),
        tiled=seed % 4 == 0,
        angle=rng.uniform(-40, 40),
    )
    (before, laid), (after, layer) = (mark.applied(photo, seed) for mark in (plain, replace(plain, harden=True)))
    assert metrics.rmse(after, photo) == pytest.approx(metrics.rmse(before, photo), rel=0.1)
    assert np.array_equal(layer[layer[..., 3] > 0], laid[laid[..., 3] > 0])  # the same glyphs, whole
    assert np.array_equal(layer, laid) or not (plain.position or plain.tiled)
    distance = cv2.distanceTransform((layer[..., 3] == 0).astype(np.uint8), cv2.DIST_C, 3)
    assert distance[(after != photo).any(axis=2)].max() <= 1 + hardening.RIM * max(photo.shape)


def test_what_lay_under_the_mark_leaves_no_trace():
    photo = np.random.default_rng(0).integers(60, 120, (200, 300, 3), np.uint8)
    layer = Mark("PROOF").layer((200, 300))
    under, other = layer[..., 3] > 128, photo.copy()
    other[under] = photo[under][::-1]
    results = [hardening.blend(each, layer, hardening.visibility(photo, layer, 0.5)) for each in (photo, other)]
    assert np.abs(results[0].astype(int) - results[1]).max() <= 1


def test_the_mark_moves_onto_detail_but_not_to_where_it_would_vanish():
    photo = np.full((300, 400, 3), 90, np.uint8)
    grain = np.random.default_rng(0).integers(0, 60, (50, 400, 3))
    photo[70:120], photo[180:230] = 195 + grain, 60 + grain
    rows = np.flatnonzero(Mark("© Studio", harden=True).applied(photo)[1].any(axis=(1, 2)))
    assert 170 < rows.min() < rows.max() < 240


def test_the_collection_attack_fails_on_a_hardened_mark():
    left = {}
    for harden in (False, True):
        marked = trials.prepare(PHOTOS, Mark("© Studio", harden=harden))
        estimate = collection.estimate([trial.marked for trial in marked], [trial.box for trial in marked])
        left[harden] = np.mean([metrics.rmse(collection.invert(t.marked, t.box, estimate), t.clean) for t in marked])
    assert left[True] > 4 * left[False]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (900, 3, 3), (40, 40), (30, 30, 4)])
@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("options", [{}, {"tiled": True}, {"size": 1, "opacity": 0.01}])
def test_any_picture_can_be_hardened(shape, level, options):
    picture = np.full(shape, level, np.uint8)
    assert wmlib.add_watermark(picture, "Sample", harden=True, **options).shape == shape


def test_hardened_pairs_differ_only_where_their_alpha_says():
    for pair in Pairs(photos.find(), 96, "hardened").take(12):
        assert np.array_equal(pair.marked[pair.alpha == 0], pair.clean[pair.alpha == 0])
        assert pair.alpha.max() > 0.9


@pytest.mark.parametrize("grain", [6, 12, 24, 48])
def test_a_large_mark_destroys_detail_of_any_size(grain):
    blotches = np.random.default_rng(grain).integers(30, 220, (240 // grain, 240 // grain, 3), np.uint8)
    photo, layer = cv2.resize(blotches, (240, 240), interpolation=cv2.INTER_CUBIC), np.zeros((240, 240, 4), np.uint8)
    layer[50:190, 50:190] = 255
    inside = np.s_[54:186, 54:186]
    marked = hardening.blend(photo, layer, hardening.visibility(photo, layer, 0.3))[inside].ravel().astype(float)
    clean = photo[inside].ravel().astype(float)
    unblended = np.polyval(np.polyfit(marked, clean, 1), marked)  # the best that undoing a blend can do
    assert np.mean((unblended - clean) ** 2) > 0.15 * np.mean((marked - clean) ** 2)
