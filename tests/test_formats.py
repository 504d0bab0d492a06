"""What earlier releases saved still opens. `saved/format1` is a run of a tiny remover, stopped at step 4 of 6."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from wmlib.errors import WmlibError
from wmlib.models import store
from wmlib.recipe import Recipe
from wmlib.training.run import CHECKPOINT_FILE, Run
from wmlib.training.train import make_step, train

SAVED = Path(__file__).parent / "saved" / "format1"
ARRAYS, DESCRIPTION = store.read(SAVED / CHECKPOINT_FILE)
RECIPE = Recipe(**{name: value for name, value in DESCRIPTION["settings"].items() if " " not in name})


def test_an_old_model_gives_the_result_that_it_gave():
    picture = np.random.default_rng(0).random((1, 32, 32, 3), np.float32)
    assert np.allclose(store.load_model(SAVED, "float32")(picture), np.load(SAVED / "result.npy"), atol=1e-5)


def test_an_old_run_opens_whole():
    update = make_step(RECIPE)
    Run(SAVED, DESCRIPTION["settings"]).resume(update)
    state = update.state()
    assert [name for name, array in ARRAYS.items() if not np.array_equal(state[name].numpy(), array)] == []


def test_an_old_run_goes_on_to_its_end(tmp_path):
    history = train(shutil.copytree(SAVED, tmp_path / "run"), RECIPE, quiet=True).history
    assert history.step.tolist() == [4, 6]
    assert store.read(tmp_path / "run" / store.MODEL_FILE)[1]["format"] == store.FORMAT


@pytest.mark.parametrize(("version", "lacking"), [(1, "restorer/head/bias"), (2, "polisher/")])
def test_only_an_old_file_may_lack_the_polisher_and_nothing_else(version, lacking, tmp_path):
    arrays, description = store.read(SAVED / store.MODEL_FILE)
    arrays.pop(lacking, None)
    store.write(tmp_path / store.MODEL_FILE, arrays, description | {"format": version})
    with pytest.raises(WmlibError, match=lacking):
        store.load_model(tmp_path)
