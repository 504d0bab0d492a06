import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from wmlib import plots, settings
from wmlib.lesson import PRETRAINED, Lesson
from wmlib.recipe import Recipe


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("WMLIB_RUN", "WMLIB_FIGURES"):
        monkeypatch.delenv(name, raising=False)


def test_folders_are_the_same_from_the_root_and_from_notebooks(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    for folder in (tmp_path, tmp_path / "notebooks"):
        monkeypatch.chdir(folder)
        assert (Lesson().folder, Lesson().figures) == (tmp_path / "runs/quick", tmp_path / "figures")
    monkeypatch.setenv("WMLIB_RUN", "moved")
    assert (Lesson().folder.name, Lesson("given").folder.name) == ("moved", "given")


def test_a_training_folder_follows_recipe_photos_and_start(tmp_path):
    (tmp_path / "mine").mkdir()
    shutil.copy(settings.SAMPLES / "cat.jpg", "mine")
    start = tmp_path / "start"
    start.write_text("one")
    recipe = Recipe.report(start=str(start))

    def folder(recipe=recipe):
        return Lesson(photos="mine").training_folder("a name", recipe)

    seen = [folder(), folder(replace(recipe, epochs=1))]
    assert folder() == seen[0]
    start.write_text("two")
    seen.append(folder())
    shutil.copy(settings.SAMPLES / "bee.jpg", "mine")
    assert len({*seen, folder()}) == 4


def test_pretrained_prefers_lesson_03_and_says_which(capsys):
    lesson = Lesson()
    assert lesson.pretrained() == "autoencoder"
    assert "shipped" in capsys.readouterr().out
    lesson.folder.mkdir(parents=True)
    (lesson.folder / PRETRAINED).touch()
    assert lesson.pretrained() == str(lesson.folder / PRETRAINED)
    assert "lesson 03 left" in capsys.readouterr().out


def test_only_published_figures_leave_the_run_folder(tmp_path):
    lesson = Lesson()
    lesson.show(plots.gallery({r"$\odd$": np.eye(4)}, width=2), "mine")
    lesson.show(plots.bars(pd.DataFrame({"a": [1]}), "label"), "ours", publish=True)
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == ["ours.png", "ours.svg"]
    assert (lesson.folder / "figures/mine.jpg").exists()


def test_equal_plots_give_equal_bytes():
    history = pd.DataFrame({"step": [1, 2], "val_rmse": [0.2, 0.1], "val_rmse_nothing": 0.15})
    assert len({plots.encoded(plots.curves({"a": history}, val_rmse="RMSE"), "svg") for _ in range(2)}) == 1


def test_keep_replaces_no_other_result():
    lesson = Lesson()
    first, again, second = (lesson.keep("a.jpg", content) for content in (b"1", b"1", b"2"))
    assert first == again != second
    assert (lesson.folder / first).read_bytes() == b"1"


def test_a_stage_that_is_seldom_validated_still_has_a_line():
    history = pd.DataFrame({"stage": 1, "step": [1, 2, 3], "val_gain": [4, np.nan, 5]})
    (line,) = plots.stages(history, val_gain="gain").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 4], [3, 5]]
