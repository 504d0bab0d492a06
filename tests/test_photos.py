import csv
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from wmlib import images, photos, settings
from wmlib.errors import WmlibError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(photos.pooch, "os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def opened(monkeypatch):
    """The files that have been decoded."""
    paths, read = [], images.read_rgb
    monkeypatch.setattr(images, "read_rgb", lambda path, **options: paths.append(path) or read(path, **options))
    return paths


def paint(folder, count, suffix=".png", seed=0):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number:03}{suffix}" for number in range(count)]
    for path, blobs in zip(paths, np.random.default_rng(seed).integers(0, 256, (count, 5, 5, 3), "uint8"), strict=True):
        Image.fromarray(blobs).resize((48, 40), Image.Resampling.BICUBIC).save(path)
    return paths


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    return paint(tmp_path_factory.mktemp("album"), 100)


def sides(split):
    return {path: side for side, paths in enumerate(split) for path in paths}


def contents(split):
    return [[path.read_bytes() for path in side] for side in split]


@pytest.mark.parametrize("seed", [0, 1, 2, -1, 2**40])
def test_every_photo_is_on_one_side_and_stays_there_as_the_set_grows(album, seed):
    whole = photos.split(album + album[:5], seed=seed)
    assert sorted(whole.train + whole.validation + whole.test) == album
    for count in (1, 7, 60):
        assert sides(photos.split(album[:count], seed=seed)).items() <= sides(whole).items()


@pytest.mark.parametrize("seed", range(3))
def test_shares_are_80_10_10(seed):
    pictures = np.random.default_rng(seed).integers(0, 256, (3000, 8, 8, 3), "uint8")
    chosen = photos.choose_sides(np.stack([photos.fingerprint(p) for p in pictures]), np.ones(3000, int), seed)
    assert np.bincount(chosen) / 3000 == pytest.approx([0.8, 0.1, 0.1], abs=0.025)


def test_subsamples_are_seeded_and_nested(album):
    few, more = sides(photos.split(album, 10)), sides(photos.split(album, 30))
    assert (len(few), len(more)) == (10, 30)
    assert few.items() <= more.items()
    assert few.keys() != sides(photos.split(album, 10, seed=1)).keys()
    assert photos.split(album, 1000) == photos.split(album)


@pytest.mark.parametrize("suffix", [".png", ".tif"])  # bitmaps all have the same size
@pytest.mark.parametrize("count", [None, 12])
def test_names_order_and_location_do_not_matter(tmp_path, suffix, count):
    paths = paint(tmp_path / "here", 30, suffix)
    (tmp_path / "there").mkdir()
    moved = [shutil.copy(path, tmp_path / "there" / f"{number}{suffix}") for number, path in enumerate(paths[::-1])]
    assert contents(photos.split(moved, count)) == contents(photos.split(paths, count))


def test_copies_join_their_original_and_do_not_move_it(tmp_path):
    originals, copies = photos.find()[::4], {}
    for path in originals:
        with Image.open(path) as photo:
            photo.save(tmp_path / f"resaved-{path.name}", quality=50)
            photo.reduce(2).save(tmp_path / f"half-{path.name}")
        shutil.copy(path, tmp_path / f"same-{path.name}")
        copies |= {tmp_path / f"{kind}-{path.name}": path for kind in ("resaved", "half", "same")}
    for seed in range(40):  # enough for some photos to land on the edge of a stripe
        before = sides(photos.split(originals, seed=seed))
        after = sides(photos.split([*copies, *originals], seed=seed))
        assert after == before | {copy: before[original] for copy, original in copies.items()}


def test_unreadable_files_are_named_and_skipped_at_every_start(tmp_path, album, capsys):
    broken = [tmp_path / name for name in ("text.jpg", "empty.png", "missing.jpg")]
    broken[0].write_text("not a photo")
    broken[1].touch()
    for _ in range(2):
        assert sorted(sides(photos.split(broken + album[:3]))) == album[:3]
        message = capsys.readouterr().err
        assert all(path.name in message for path in broken)
    assert len(sides(photos.split(broken + album[:3], count=3))) == 3
    assert photos.split(broken) == photos.split([]) == ([], [], [])


def test_a_small_subsample_opens_few_files(album, opened):
    photos.split(album, count=5)
    assert 5 <= len(opened) <= 8


def test_a_second_start_opens_only_edited_files(tmp_path, opened):
    paths = paint(tmp_path / "mine", 5, ".tif")
    first = photos.split(paths)
    opened.clear()
    assert photos.split(paths) == first
    assert opened == []
    paint(tmp_path / "mine", 1, ".tif", seed=1)
    os.utime(paths[0], (1, 1))
    photos.split(paths)
    assert opened == paths[:1]
    assert sorted((tmp_path / "mine").iterdir()) == paths


def test_a_damaged_or_impossible_cache_changes_nothing(album, cache):
    expected = photos.split(album[:10])
    next(cache.iterdir()).write_text("not a database" * 100)
    assert photos.split(album[:10]) == expected
    shutil.rmtree(cache)
    cache.touch()
    assert photos.split(album[:10]) == expected


def test_find_takes_a_folder_or_a_download(album, monkeypatch):
    monkeypatch.setattr(photos.coco, "download", lambda name: album[0].parent)
    assert photos.find(album[0].parent) == photos.find(str(album[0].parent)) == album
    assert photos.find("coco") == photos.find("coco-train") == album


def test_bad_input_is_named(tmp_path, album):
    with pytest.raises(WmlibError, match="nowhere is not a folder"):
        photos.find(tmp_path / "nowhere")
    with pytest.raises(WmlibError, match="holds no photos"):
        photos.find(tmp_path)
    with pytest.raises(WmlibError, match="at least 1, not 0"):
        photos.split(album, count=0)


def test_samples_are_small_and_credited():
    with (settings.SAMPLES / "credits.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == [path.name for path in photos.find()]
    assert len(rows) >= 48
    assert sum(path.stat().st_size for path in settings.SAMPLES.rglob("*")) < 6e6
    for row in rows:
        assert all(row.values())
        with Image.open(settings.SAMPLES / row["file"]) as photo:
            artist, notice = photo.getexif()[315], photo.getexif()[33432]
        assert artist[:4] == row["author"][:4]  # EXIF is ASCII, so accents differ
        assert row["licence"] in notice


def test_the_samples_keep_their_split():
    split = photos.split(photos.find())
    assert sorted(path.stem for path in split.validation) == ["citrus", "corn", "flower", "sheep", "storm"]
    assert sorted(path.stem for path in split.test) == [
        *("astronaut", "bridge", "clock", "lighthouse", "maple", "marigold", "pasture")
    ]
