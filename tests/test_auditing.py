import csv
import os
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from wmlib import WmlibError, api, images, metrics, photos
from wmlib.auditing import advice, attacks, collection, sources, study, trials
from wmlib.marks.owner import Mark

TEXT = Mark("© Studio")


@pytest.fixture(scope="module")
def mixed():
    """The sample photos, a third of them turned upright."""
    small = [images.read_rgb(path, 256) for path in photos.find()]
    return [np.ascontiguousarray(np.rot90(photo)) if n % 3 == 0 else photo for n, photo in enumerate(small)]


@pytest.fixture
def logo(tmp_path):
    stamp = Image.new("RGBA", (120, 100))
    ImageDraw.Draw(stamp).ellipse((0, 0, 99, 99), "red")
    ImageDraw.Draw(stamp).rectangle((40, 30, 119, 70), "blue")
    stamp.save(tmp_path / "logo.png")
    return tmp_path / "logo.png"


@pytest.fixture
def folder(tmp_path, mixed, monkeypatch):
    """Two photos, for a tiny audit whose remover does nothing."""
    monkeypatch.setattr(trials, "FRAME", (64, 48))
    monkeypatch.setattr(sources, "FEWEST", 6)
    monkeypatch.setattr(api, "removal", lambda photo, hint, model: SimpleNamespace(pixels=photo))
    (tmp_path / "in").mkdir()
    for number in range(2):
        Image.fromarray(mixed[number]).save(tmp_path / "in" / f"{number}.png")
    return tmp_path / "in"


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", ["text", "logo"])
@pytest.mark.parametrize("layout", [{}, {"tiled": True}, {"position": "random", "angle": 20, "color": "gray"}])
def test_collection_attack_gains_15_db_on_photos_of_mixed_shapes(mixed, logo, kind, layout, monkeypatch):
    monkeypatch.setattr(trials, "FRAME", (200, 150))
    mark = Mark("© Studio", **layout) if kind == "text" else Mark(logo=logo, **layout)
    marked = trials.prepare(mixed, mark)
    estimate = collection.estimate([trial.marked for trial in marked], [trial.box for trial in marked], mark.tiled)
    results = [(collection.invert(trial.marked, trial.box, estimate), trial) for trial in marked[::4]]
    assert np.mean([metrics.psnr(result, t.clean) - metrics.psnr(t.marked, t.clean) for result, t in results]) > 15


def test_collection_attack_concludes_nothing_from_too_few_photos(mixed):
    first, second = trials.prepare(mixed[:2], TEXT)
    estimate = collection.estimate([first.marked, second.marked], [first.box, second.box])
    assert np.array_equal(collection.invert(first.marked, first.box, estimate), first.marked)


@pytest.mark.parametrize("settings", [{}, {"position": "bottom-right", "size": 0.3}, {"angle": 70}])
def test_trials_carry_the_mark_where_the_owner_would_get_it(mixed, logo, settings):
    mark = Mark(logo=logo, **settings)
    for trial in trials.prepare(mixed[:2], mark):
        assert metrics.mask_f1(trial.covered, mark.layer(trial.covered.shape)[..., 3]) > 0.98


def test_cropping_keeps_the_largest_free_rectangle():
    covered = np.zeros((10, 20), bool)
    assert attacks.left_by_cropping(covered) == 1
    covered[8:, 15:] = True
    assert attacks.left_by_cropping(covered) == 0.8
    covered[0, 0] = True
    assert attacks.left_by_cropping(covered) == 0.76
    assert attacks.left_by_cropping(np.ones((3, 3), bool)) == 0


def scores(errors, change=advice.AS_GIVEN, number=1, crop_left=0.3):
    rows = {"attack": ["nothing", "blind", "collection"], "error": [0.1, *errors], "visibility": 0.1}
    return pd.DataFrame({**rows, "change": change, "number": number, "crop_left": crop_left})


def test_verdict_follows_the_strongest_attack():
    assert "almost completely: comparing many photos" in advice.verdict(scores([0.09, 0.01]))
    assert "leaves traces: an automatic remover takes away 70%" in advice.verdict(scores([0.03, 0.2]))
    assert "hard to erase" in advice.verdict(scores([0.2, 0.2]))
    assert "keeps 90% of the picture" in advice.verdict(scores([0.2, 0.2], crop_left=0.9))


def test_changes_are_ranked_on_the_same_photos():
    parts = [scores([0.05, 0.02]), scores([0.1, 0.1], number=2), scores([0.09, 0.01], "a"), scores([0.03, 0.04], "b")]
    assert list(advice.by_change(pd.concat(parts)).index) == ["b", advice.AS_GIVEN, "a"]


def test_report_is_self_contained_and_says_what_it_did(folder, tmp_path):
    result = study.audit([folder, folder / "0.png"], tmp_path / "out", TEXT)
    page = Parsed(result.page)
    assert sorted(path.name for path in result.page.parent.iterdir()) == ["audit.csv", "audit.html"]
    assert "svg" in page.tags and page.links and all(link.startswith("data:image/") for link in page.links)
    for words in (result.verdict, "generative inpainter", "2 readable photos are too few", "4 sample photos"):
        assert words in page.text
    assert str(tmp_path) not in page.text and "subsample" not in page.text
    assert set(result.table.attack) == set(attacks.DESCRIPTIONS) and set(result.table.photo) == {"0.png", "1.png"}
    pd.testing.assert_frame_equal(pd.read_csv(result.page.with_suffix(".csv")), result.table)


def test_text_and_names_stay_text(folder, tmp_path):
    (folder / "0.png").rename(folder / '=1+1,"<img src=x>.png')
    text = "@<script>{{7*7}}"
    result = study.audit([folder], tmp_path / "out", Mark(text))
    page = Parsed(result.page)
    assert "script" not in page.tags and "x" not in page.links and text in page.text and "<img src=x>" in page.text
    rows = list(csv.DictReader(result.page.with_suffix(".csv").read_text("utf-8-sig").splitlines()))
    assert {row["photo"] for row in rows} == {"'=1+1,\"<img src=x>.png", "1.png"} and rows[0]["mark"] == f"'{text}"
    assert sources.printable(os.fsdecode(b"\xff.png")).encode()


def test_large_folders_are_subsampled_by_the_seed(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MOST", 7)
    monkeypatch.setattr(study, "SCORED", 2)
    monkeypatch.setattr(advice, "changes", lambda mark: {})
    runs = [study.audit(photos.find(), tmp_path, TEXT, seed=seed, overwrite=True) for seed in (0, 0, 1)]
    assert runs[0].table.equals(runs[1].table) and set(runs[0].table.photo) != set(runs[2].table.photo)
    assert "2 scored photos are a random subsample" in Parsed(runs[0].page).text


def test_unreadable_files_are_named_and_odd_ones_audited(folder, tmp_path, capsys, logo):
    (folder / "broken.jpg").write_bytes(b"no image")
    Image.new("RGB", (1, 1)).save(folder / "dot.png")
    Image.new("L", (3000, 9), 255).save(folder / "strip.png")
    result = study.audit(folder, tmp_path / "out", Mark(logo=logo, tiled=True, opacity=1, size=1))
    assert result.failed == 1 and "broken.jpg" in capsys.readouterr().err
    assert result.table.photo.nunique() == 4 and np.isfinite(result.table.error).all()


def test_bad_input_is_refused_and_nothing_is_written(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.jpg").touch()
    Image.new("RGB", (40, 30), "white").save(tmp_path / "white.png")
    causes = {"gone": "no such file", "empty": "no photos", "broken.jpg": "no readable", "white.png": "invisible"}
    for name, cause in causes.items():
        with pytest.raises(WmlibError, match=cause):
            study.audit([tmp_path / name], tmp_path / "out", TEXT)
    with pytest.raises(WmlibError, match="cannot write"):
        study.audit([folder], tmp_path / "white.png" / "out", TEXT)
    assert not (tmp_path / "out").exists()


def test_reports_and_inputs_are_not_replaced(folder):
    photo = (folder / "0.png").rename(folder / "audit.csv")
    before = photo.read_bytes()
    with pytest.raises(WmlibError, match="exists"):
        study.audit([folder], folder, TEXT)
    with pytest.raises(WmlibError, match="is an input"):
        study.audit([photo], folder, TEXT, overwrite=True)
    assert photo.read_bytes() == before


def test_attacks_run_with_the_shipped_remover(mixed, monkeypatch):
    monkeypatch.setattr(trials, "FRAME", (64, 48))
    [trial] = trials.prepare(mixed[:1], TEXT)
    for attack in attacks.against([trial], False, None).values():
        result = attack(trial)
        assert result.shape == trial.clean.shape and result.dtype == np.uint8
