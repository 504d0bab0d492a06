import numpy as np
import pytest

from wmlib import WmlibError, activations, experiments, guided
from wmlib.lesson import example
from wmlib.models import store
from wmlib.recipe import Recipe


def test_guided_restorers_start_equal_and_only_the_true_map_sees_the_mask():
    pair, starts = example(side=32), []
    for guide in guided.GUIDES:
        model = guided.build_guided(guide, width=0.125)
        starts.append(np.concatenate([variable.numpy().ravel() for variable in model.trainable_variables]))
        image = pair.marked[None] / np.float32(255)
        empty, full = (model([image, np.full((1, 32, 32, 1), alpha, np.float32)]) for alpha in (0, 1))
        assert np.array_equal(empty, full) == (guide != "true map")
    assert all(np.array_equal(starts[0], start) for start in starts)
    with pytest.raises(WmlibError, match="unknown guide"):
        guided.build_guided("other", 1)


def test_a_guided_training_resumes_and_is_compared_with_doing_nothing(tmp_path):
    small = {"crop": 32, "batch": 2, "steps": 2, "validation_pairs": 1, "validation_side": 32, "augment": False}
    recipe = Recipe(options={"guide": "true map", "width": 0.125}, marks="report", optimizer="adam", **small)
    first, again = (guided.train_guided(tmp_path, recipe, quiet=True) for _ in range(2))
    assert first.history.equals(again.history)
    assert all(map(np.array_equal, first.model.get_weights(), again.model.get_weights(), strict=True))
    table = experiments.compare({"restorer": first.model}, [example(side=32)])
    assert list(table.index) == ["doing nothing", "restorer"] and table.loc["doing nothing", "gain"] == 0


def test_correlations_match_numpy_and_are_zero_for_a_constant():
    rng = np.random.default_rng(0)
    mask, noise = rng.random((8, 8)) < 0.3, rng.random((8, 8))
    features = np.dstack([mask, -1.0 * mask, noise, np.ones((8, 8))])
    expected = [1, -1, np.corrcoef(noise.ravel(), mask.ravel())[0, 1], 0]
    assert activations.correlations(features, mask) == pytest.approx(expected, abs=1e-4)
    assert not activations.correlations(features, mask & False).any()


def test_a_picture_without_a_mark_leaves_no_imprint():
    model = store.build("autoencoder", filters=[6, 4])
    assert not activations.imprint(model, [example("clean", 32)]).any()
    assert activations.imprint(model, [example("additive", 64)]).gt(0).all()


def test_separation_ranks_every_channel_of_every_layer():
    ranking = activations.separation(store.build("autoencoder", filters=[6, 4]), [example(side=32)])
    assert {name: len(s) for name, s in ranking.items()} == {"encoder1": 6, "encoder2": 4, "decoder1": 4, "decoder2": 6}
    assert all(scores.is_monotonic_decreasing for scores in ranking.values())
