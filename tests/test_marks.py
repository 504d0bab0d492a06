import unicodedata

import numpy as np
import pytest
from PIL import Image

import wmlib
from wmlib.errors import WmlibError
from wmlib.marks import fonts, layers
from wmlib.marks.assets import Assets
from wmlib.marks.kinds import KINDS
from wmlib.marks.owner import POSITIONS, Mark

GREY = np.full((120, 200, 3), 100, np.uint8)


def inked(marked, photo=GREY):
    rows, columns = np.nonzero((marked != photo).any(-1))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.fixture
def logo(tmp_path):
    stamp = Image.new("RGBA", (60, 60))
    stamp.paste((200, 0, 40, 255), (10, 20, 50, 40))
    stamp.save(tmp_path / "logo.png")
    return tmp_path / "logo.png"


def test_alpha_blending_mixes_and_additive_blending_adds_and_clips():
    photo, white = np.array([[[100, 200, 0]]], np.uint8), np.full((1, 1, 4), 255, np.uint8)
    assert layers.blend(photo, white, 0.4).tolist() == [[[162, 222, 102]]]
    assert layers.blend(photo, white, 0.4, additive=True).tolist() == [[[202, 255, 102]]]


def test_a_turned_white_mark_has_no_dark_fringe():
    white = np.full_like(GREY, 255)
    assert (wmlib.add_watermark(white, "Sample", angle=33, opacity=1) == 255).all()


def test_logo_has_its_colour_opacity_and_size(logo):
    marked = wmlib.add_watermark(GREY, logo=logo, opacity=0.5, size=0.4)
    assert marked[60, 100].tolist() == [150, 50, 70]
    assert inked(marked) == (60, 40, 140, 80)


def test_recolouring_a_logo_on_paper_keeps_its_shape(tmp_path):
    paper = Image.new("RGB", (40, 40), "white")
    paper.paste("black", (10, 10, 30, 30))
    paper.save(tmp_path / "scan.png")
    marked = wmlib.add_watermark(GREY, logo=tmp_path / "scan.png", color="red", opacity=1, size=1)
    assert marked[60, 100].tolist() == [255, 0, 0]
    assert marked[10, 50].tolist() == [100, 100, 100]


@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("angle", [0, 40])
def test_the_whole_mark_lies_at_its_position(position, angle):
    left, top, right, bottom = inked(wmlib.add_watermark(GREY, "Sample", size=0.3, position=position, angle=angle))
    assert 0 < left < right < 200 and 0 < top < bottom < 120
    across, down = POSITIONS[position]
    assert ((left + right) // 2 * 3 // 200, (top + bottom) // 2 * 3 // 120) == (2 * across, 2 * down)


@pytest.mark.parametrize("angle", [0, 30, -75])
def test_a_tiled_mark_reaches_every_part(angle):
    layer = Mark("© Example Studio", tiled=True, size=0.1, angle=angle).layer((1500, 500))
    assert layer[..., 3].reshape(15, 100, 5, 100).any((1, 3)).all()


def test_the_seed_decides_a_random_position():
    first, again, other = (wmlib.add_watermark(GREY, "Sample", position="random", seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (37, 1001), (300, 2)])
@pytest.mark.parametrize("tiled", [False, True])
def test_any_shape_can_be_marked(shape, tiled):
    assert wmlib.add_watermark(np.zeros((*shape, 3), np.uint8), "Sample", tiled=tiled).shape == (*shape, 3)


@pytest.mark.parametrize("text", ["é Ж λ ©", "Việt", "two\r\nlines\there", "Ա ა ★"])
def test_common_scripts_have_a_font(text):
    text = fonts.printable(text)
    assert not fonts.missing(fonts.for_text(text), text)


def test_decomposed_accents_draw_like_composed_ones():
    composed, decomposed = (wmlib.add_watermark(GREY, unicodedata.normalize(form, "Café")) for form in ("NFC", "NFD"))
    assert np.array_equal(composed, decomposed)


def test_a_missing_character_is_named_and_never_drawn_as_a_box():
    with pytest.raises(WmlibError, match=r"'写'.*--font"):
        Mark("© 写真")


def test_joined_scripts_are_refused_when_they_cannot_be_shaped(monkeypatch):
    monkeypatch.setattr(fonts.features, "check", lambda name: False)
    with pytest.raises(WmlibError, match="FriBiDi"):
        Mark("صورة")


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({}, "either a text or a logo"),
        ({"text": " "}, "blank"),
        ({"text": ""}, "blank"),
        ({"text": "a", "opacity": 50}, "opacity"),
        ({"text": "a", "size": float("nan")}, "size"),
        ({"text": "a", "color": "blurple"}, "colour"),
        ({"text": "a", "color": (300, 0, 0)}, "colour"),
        ({"text": "a", "position": "middle"}, "position"),
        ({"text": "a", "font": __file__}, "font"),
        ({"logo": "absent.png"}, "absent.png"),
    ],
)
def test_a_bad_mark_is_refused(design, cause):
    with pytest.raises(WmlibError, match=cause):
        Mark(**design)


def test_whole_font_families_and_logos_are_held_out(tmp_path):
    for number in range(200):
        Image.new("RGB", (4, 4), (number % 100, 0, 0)).save(tmp_path / f"{number}.png")
    training, validation = Assets.gather(logo_folders=[tmp_path]).split()
    for content in (lambda a: {fonts.family(f) for f in a.fonts}, lambda a: {logo.read_bytes() for logo in a.logos}):
        assert content(training) and content(validation)
        assert not content(training) & content(validation)


def test_a_folder_adds_fonts_and_an_empty_one_is_refused(tmp_path):
    with pytest.raises(WmlibError, match="no fonts"):
        Assets.gather([tmp_path])
    (tmp_path / "Extra.TTF").write_bytes(fonts.symbols().read_bytes())
    (tmp_path / "Broken.ttf").write_bytes(b"not a font")
    assert Assets.gather([tmp_path]).fonts == (*fonts.installed(), tmp_path / "Extra.TTF")


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"clean"}))
def test_every_kind_of_mark_shows(kind, logo):
    assets = Assets(fonts.installed(), own_logo=logo)
    overlays = [KINDS[kind](np.random.default_rng(seed), assets, 160) for seed in range(12)]
    assert all(overlay.layer.shape == (160, 160, 4) and 0 < overlay.opacity <= 1 for overlay in overlays)
    assert sum(overlay.layer[..., 3].any() for overlay in overlays) >= 10
