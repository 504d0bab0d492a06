import numpy as np
import pandas as pd
import pytest
from PIL import Image

from wmlib import WmlibError, benchmark, photos
from wmlib.pairs import Pairs

PAIRS = Pairs(photos.find(), 64, "text").take(3)


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def test_doing_nothing_is_always_scored():
    scores = benchmark.score({"oracle": lambda pair: pair.clean}, PAIRS).set_index("method")
    assert scores.loc["doing nothing", "gain"].tolist() == [0] * 3
    assert scores.loc["oracle", "unharmed"].all() and not scores.loc["doing nothing", "unharmed"].any()


def test_intervals_are_students():
    means, halves = benchmark.intervals(pd.DataFrame({"kind": "text", "method": "m", "gain": [1, 2, 3]}), "gain")
    assert (means.loc["text", "m"], halves.loc["text", "m"]) == pytest.approx((2, 2.484), abs=1e-3)


def test_a_users_function_cannot_spoil_the_pair():
    before = PAIRS[0].marked.copy()
    assert not benchmark.blind(lambda picture: np.multiply(picture, 0, out=picture))(PAIRS[0]).any()
    assert np.array_equal(PAIRS[0].marked, before)
    assert np.array_equal(benchmark.blind("numpy:flipud")(PAIRS[0]), before[::-1])


@pytest.mark.parametrize(("function", "message"), [("numpy:absent", "cannot import"), ("numpy:sqrt", "uint8")])
def test_a_bad_function_is_named(function, message):
    with pytest.raises(WmlibError, match=message):
        benchmark.blind(function)(PAIRS[0])


def test_folders_pair_up_by_name(tmp_path):
    save(PAIRS[0].marked, tmp_path / "marked/tiled/a.b.png")
    save(PAIRS[0].clean, tmp_path / "clean/tiled/a.b.tif")
    (pair,) = benchmark.from_folders(tmp_path / "marked", tmp_path / "clean")
    assert pair.kind == "tiled" and np.array_equal(pair.clean, PAIRS[0].clean)
    assert pair.mask.any() and not pair.mask[PAIRS[0].alpha == 0].any()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["b.png"], "no clean picture"), (["a.png"], "differ in size"), (["a.png", "a.jpg"], "doubt")],
)
def test_files_that_do_not_pair_up_are_named(tmp_path, names, message):
    save(PAIRS[0].marked, tmp_path / "marked/a.png")
    for name in names:
        save(PAIRS[0].clean[:32], tmp_path / "clean" / name)
    with pytest.raises(WmlibError, match=message):
        list(benchmark.from_folders(tmp_path / "marked", tmp_path / "clean"))
