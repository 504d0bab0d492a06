import numpy as np
import pytest
from PIL import Image

from wmlib import photos, scenes
from wmlib.errors import WmlibError
from wmlib.marks.assets import Assets
from wmlib.pairs import Pairs, stack

PHOTOS = photos.find("samples")[:6]


def test_a_pair_depends_only_on_seed_and_number():
    forward, backward = (Pairs(PHOTOS, 64, augment=True, seed=3) for _ in range(2))
    expected = stack(forward[number] for number in range(40))
    actual = stack([backward[number] for number in reversed(range(40))][::-1])
    assert all(np.array_equal(expected[name], actual[name]) for name in expected)
    other = stack(Pairs(PHOTOS, 64, augment=True, seed=4)[number] for number in range(40))
    assert not np.array_equal(expected["marked"], other["marked"])


def test_pictures_differ_only_under_the_mark_and_by_no_more_than_its_opacity():
    for pair in Pairs(PHOTOS, 96).take(60):
        change = np.abs(pair.marked.astype(int) - pair.clean).max(-1)
        assert (change <= 255 * pair.alpha + 0.51).all()


def test_the_reports_marks_only_brighten_at_its_strength():
    for pair in Pairs(PHOTOS, marks="report").take(8):
        assert pair.marked.shape == (448, 448, 3)
        assert (pair.marked >= pair.clean).all()
        assert 0.49 <= pair.alpha.max() <= 0.65


def test_augmented_clean_pairs_stay_equal():
    assert all(np.array_equal(pair.marked, pair.clean) for pair in Pairs(PHOTOS, 64, "clean", augment=True).take(40))


def test_a_pages_own_artwork_hides_what_lies_under_it():
    dark, light = (
        scenes.with_artwork(np.random.default_rng(3), Assets.gather(), np.full((160, 160, 3), level, np.uint8))
        for level in (0, 255)
    )
    covered = (light.astype(int) - dark != 255).any(axis=2)
    assert covered.any()
    assert (dark == light).all(axis=2)[covered].mean() > 0.7  # the rest is its soft outline


def test_a_hint_covers_the_mark():
    assert all(pair.hint[pair.mask].all() for pair in Pairs(PHOTOS, 96, "opaque").take(20))


@pytest.mark.parametrize("size", [(1, 1), (500, 3), (40, 30)])
def test_photos_smaller_than_the_crop_serve(size, tmp_path):
    Image.new("RGB", size, "teal").save(tmp_path / "small.png")
    assert stack(Pairs([tmp_path / "small.png"], 64, augment=True).take(20))["clean"].shape == (20, 64, 64, 3)


def test_an_unusable_logo_is_named_and_skipped(tmp_path, capsys):
    Image.new("RGBA", (9, 9)).save(tmp_path / "blank.png")
    pairs = Pairs(PHOTOS, 64, "logo", assets=Assets.gather(logo_folders=[tmp_path])).take(5)
    assert all(pair.alpha.any() for pair in pairs)
    assert capsys.readouterr().err.count("blank.png") == 1


def test_bad_settings_are_refused():
    with pytest.raises(WmlibError, match="no photos"):
        Pairs([])
    with pytest.raises(WmlibError, match="unknown marks"):
        Pairs(PHOTOS, marks="fancy")
    with pytest.raises(WmlibError, match="logo or text"):
        Pairs(PHOTOS, marks="own")


def test_real_screenshots_serve_as_backgrounds_and_broken_ones_are_named(tmp_path, capsys):
    Image.new("RGB", (300, 300), (1, 254, 3)).save(tmp_path / "green.png")
    (tmp_path / "empty.png").touch()
    pairs = Pairs(photos.find(), 64, "clean", augment=True, assets=Assets.gather(screen_folders=[tmp_path])).take(60)
    assert any((pair.clean == (1, 254, 3)).all() for pair in pairs)
    assert capsys.readouterr().err.count("empty.png") == 1
