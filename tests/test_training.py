import json
import math
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import wmlib
from wmlib.errors import WmlibError
from wmlib.models import store
from wmlib.pairs import stack
from wmlib.recipe import Recipe
from wmlib.training import caution, losses, steps
from wmlib.training.run import CHECKPOINT_FILE, Run
from wmlib.training.train import make_pairs, make_step, train

TINY = Recipe.report(
    options={"filters": [8, 8]}, crop=16, batch=4, steps=6, checkpoint_every=2, validation_pairs=2, validation_side=32
)
GAN = replace(TINY, adversarial_weight=1.0)
PATCH_GAN = replace(GAN, network="remover", options={"width": 0.125}, crop=32)
SOAP = replace(TINY, optimizer="soap", warmup=3, decay=0.5, clip=1.0, steps=12, checkpoint_every=5)


def state(folder):
    return store.read(folder / CHECKPOINT_FILE)[0]


def assert_same(first, second):
    assert first.keys() == second.keys()
    assert [name for name in first if not np.array_equal(first[name], second[name])] == []


def interrupt_after_first_checkpoint(folder, recipe, monkeypatch):
    save = Run.save

    def save_once(run, update):
        if (folder / CHECKPOINT_FILE).exists():
            raise KeyboardInterrupt
        save(run, update)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "save", save_once)
        train(folder, recipe, quiet=True)


def in_subprocess(folder, recipe, prelude="", **environment):
    code = (
        f"from wmlib.training.train import *\n{prelude}\n"
        f"model = train({str(folder)!r}, Recipe(**{asdict(recipe)!r}), quiet=True).model\n"
        f"store.save_model(model, {str(folder)!r} + os.environ.get('COPY', '.safetensors'))"
    )
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment)


@pytest.mark.parametrize("recipe", [GAN, PATCH_GAN], ids=["report", "patches"])
@pytest.mark.parametrize(("update", "learner"), [("generator", "model"), ("discriminator", "discriminator")])
def test_neither_gan_update_changes_the_other_network(recipe, update, learner):
    step, batch = make_step(recipe), stack(make_pairs(recipe)[0].take(4))
    before = {name: variable.numpy() for name, variable in step.state().items()}
    getattr(step, f"update_{update}")({name: tf.constant(array) for name, array in batch.items()})
    changed = [name for name, variable in step.state().items() if not np.array_equal(variable.numpy(), before[name])]
    assert {name.split("/")[0] for name in changed} == {learner, f"{learner}.optimizer"}


def test_training_lowers_the_loss_and_records_it(tmp_path):
    trained = train(tmp_path, replace(TINY, steps=120, checkpoint_every=40, learning_rate=0.01), quiet=True)
    history = pd.read_csv(tmp_path / "history.csv")
    assert history.step.tolist() == trained.history.step.tolist() == [40, 80, 120]
    assert history.loss.iloc[-1] < 0.95 * history.loss.iloc[0]
    assert_same(
        *(
            {k: v.numpy() for k, v in store.named_variables(m).items()}
            for m in (trained.model, store.load_model(tmp_path))
        )
    )


def test_every_weight_of_the_remover_learns(tmp_path):
    recipe = Recipe(start="scratch", options={"width": 0.25}, crop=96, marks="text", optimizer="adam")
    step, batch = make_step(recipe), stack(make_pairs(replace(recipe, validation_pairs=1))[0].take(2))
    batch = {name: tf.constant(array) for name, array in batch.items()}
    for _ in range(2):  # the polisher's outputs start at zero, and the finest of them gates the others
        step(batch)
    with tf.GradientTape() as tape:
        loss = losses.remover_loss(step.model, batch)[1]["loss"]
    assert all(np.abs(gradient).max() > 0 for gradient in tape.gradient(loss, step.model.trainable_variables))


@pytest.mark.parametrize("recipe", [SOAP, GAN], ids=["supervised", "adversarial"])
def test_a_resumed_run_ends_like_an_unbroken_one(recipe, tmp_path, monkeypatch):
    unbroken = train(tmp_path / "unbroken", recipe, quiet=True)
    interrupt_after_first_checkpoint(tmp_path / "broken", recipe, monkeypatch)
    assert state(tmp_path / "broken")["model.optimizer/0"] == recipe.checkpoint_every
    resumed = train(tmp_path / "broken", recipe, quiet=True)
    assert state(tmp_path / "broken")["model.optimizer/0"] == recipe.steps
    assert_same(state(tmp_path / "unbroken"), state(tmp_path / "broken"))
    assert resumed.history.drop(columns="minutes").equals(unbroken.history.drop(columns="minutes"))


def test_a_run_killed_while_it_writes_resumes(tmp_path):
    die_halfway = """
def write_half(path, data, write=Path.write_bytes):
    if (path.parent / 'checkpoint.safetensors').exists() and 'checkpoint' in path.name:
        write(path, data[: len(data) // 2])
        os.kill(os.getpid(), 9)
    write(path, data)
Path.write_bytes = write_half
"""
    assert in_subprocess(tmp_path / "killed", TINY, die_halfway).wait(120) != 0
    assert state(tmp_path / "killed")["model.optimizer/0"] == 2
    train(tmp_path / "killed", TINY, quiet=True)
    train(tmp_path / "unbroken", TINY, quiet=True)
    assert_same(state(tmp_path / "killed"), state(tmp_path / "unbroken"))
    assert sorted(os.listdir(tmp_path / "killed")) == [CHECKPOINT_FILE, "history.csv", "model.safetensors"]  # noqa: PTH208


def test_resuming_with_other_settings_or_photos_is_refused(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "samples", tmp_path / "photos")
    recipe = replace(TINY, photos=str(tmp_path / "photos"), steps=2)
    train(tmp_path / "run", recipe, quiet=True)
    with pytest.raises(WmlibError, match="batch was 4, now 2"):
        train(tmp_path / "run", replace(recipe, batch=2))
    make_pairs(recipe)[0].photos[0].unlink()
    with pytest.raises(WmlibError, match="training photos was"):
        train(tmp_path / "run", recipe)


def test_a_folder_with_a_model_but_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"precious")
    with pytest.raises(WmlibError, match="no checkpoint"):
        train(tmp_path, TINY)
    assert (tmp_path / "model.safetensors").read_bytes() == b"precious"


def test_a_nan_loss_stops_the_run_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    interrupt_after_first_checkpoint(tmp_path, TINY, monkeypatch)
    good = state(tmp_path)
    monkeypatch.setattr(losses, "rmse", lambda result, clean: keras.ops.mean(result) * math.nan)
    with pytest.raises(WmlibError, match="not a number at step 3"):
        train(tmp_path, TINY, quiet=True)
    assert_same(good, state(tmp_path))


def test_a_run_in_minutes_ends(tmp_path):
    history = train(tmp_path, replace(TINY, steps=None, epochs=None, minutes=0.001), quiet=True).history
    assert history.minutes.iloc[-1] >= 0.001


def test_two_workers_share_each_batch_and_match_one_worker(tmp_path):
    recipe = replace(TINY, precision="float32", optimizer="sgd", learning_rate=0.5)
    with socket.socket() as first, socket.socket() as second:
        for server in (first, second):
            server.bind(("127.0.0.1", 0))
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    log_pairs = f"""
def logged(pairs, number, get=Pairs.__getitem__):
    if pairs.side == 16:
        print(number, file=open({str(tmp_path)!r} + '/read' + os.environ['COPY'], 'a'))
    return get(pairs, number)
Pairs.__getitem__ = logged
"""
    tasks = [{"cluster": cluster, "task": {"type": "worker", "index": index}} for index in range(2)]
    workers = [
        in_subprocess(tmp_path / "two", recipe, log_pairs, TF_CONFIG=json.dumps(task), COPY=f".{index}")
        for index, task in enumerate(tasks)
    ]
    try:
        assert [worker.wait(180) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    read = [set(map(int, (tmp_path / f"read.{index}").read_text().split())) for index in range(2)]
    assert not read[0] & read[1] and read[0] | read[1] >= set(range(24))
    weights = [store.read(tmp_path / f"two.{index}")[0] for index in range(2)]
    assert_same(*weights)
    assert_same(weights[0], store.read(tmp_path / "two" / "model.safetensors")[0])
    train(tmp_path / "one", recipe, quiet=True)
    for name, alone in store.read(tmp_path / "one" / "model.safetensors")[0].items():
        assert np.allclose(weights[0][name], alone, atol=1e-5), name


def test_soap_beats_adam_on_correlated_inputs():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(8, 8)))[0] * np.geomspace(1, 0.02, 8)
    inputs = (rng.normal(size=(256, 8)) @ mixing.T).astype(np.float32)
    targets = inputs @ rng.normal(size=(8, 4)).astype(np.float32)

    def final_loss(name):
        kernel, optimizer = keras.Variable(np.zeros((1, 1, 8, 4), np.float32)), steps.make_optimizer(name, 0.03)

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((inputs @ kernel[0, 0] - targets) ** 2)
            optimizer.apply(tape.gradient(loss, [kernel]), [kernel])
            return loss

        return [float(step()) for _ in range(250)][-1]

    assert final_loss("soap") < final_loss("adam")


def test_settings_from_text_have_their_types():
    recipe = Recipe.from_text({"augment": "False", "crop": "64", "learning_rate": "1e-4", "clip": "none"})
    assert (recipe.augment, recipe.crop, recipe.learning_rate, recipe.clip) == (False, 64, 1e-4, None)
    assert Recipe.from_text({}, network="autoencoder", minutes=1).epochs is None


@pytest.mark.parametrize("texts", [{"crops": "64"}, {"crop": "big"}, {"crop": "50"}, {"batch": "0"}, {"augment": "1"}])
def test_bad_settings_are_named(texts):
    with pytest.raises(WmlibError, match=next(iter(texts))):
        Recipe.from_text(texts)


def test_listed_hard_photos_are_drawn_more_often(tmp_path):
    plain = make_pairs(TINY)[0].photos
    listing, folder = tmp_path / "hard.txt", str(plain[0].parent)
    listing.write_text(f"{plain[0].name}\r\n", "utf-8-sig")
    assert make_pairs(replace(TINY, photos=folder, hard=str(listing)))[0].photos.count(plain[0]) == 6
    listing.write_text("absent.jpg")
    with pytest.raises(WmlibError, match="lists none"):
        make_pairs(replace(TINY, photos=folder, hard=str(listing)))


def test_presence_punishes_one_false_alarm_but_not_a_cell_beside_the_mark():
    coverage, logits = np.zeros((1, 96, 96, 1), np.float32), np.full((1, 6, 6, 1), -20, np.float32)
    coverage[0, :16, :16], logits[0, :2, :2] = 1, 20
    assert losses.presence_error(logits, coverage, coverage) < 1e-3
    logits[0, 5, 5] = 20
    assert float(losses.presence_error(logits, coverage, coverage)) == pytest.approx(20, abs=0.01)


def test_fewer_training_photos_keep_the_validation_pairs():
    few, validation = make_pairs(Recipe.report(training_photos=3, validation_pairs=1))
    many, same = make_pairs(Recipe.report(validation_pairs=1))
    assert list(few.photos) == list(many.photos[:3])
    assert np.array_equal(validation[0].marked, same[0].marked) and validation[0].mask.any()
    assert {pair.kind for pair in many.take(20)} == {"additive", "clean"}


def test_each_checkpoint_keeps_its_result_for_a_watched_picture(tmp_path):
    small = {"options": {"filters": [4]}, "crop": 16, "validation_pairs": 1, "validation_side": 16}
    watched = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
    run = train(tmp_path, Recipe.report(steps=3, checkpoint_every=2, **small), quiet=True, watched=watched)
    assert list(run.samples()) == [2, 3]
    assert np.array_equal(run.samples()[3], wmlib.remove(watched, model=run.model))


def test_a_remover_that_grew_bolder_is_made_as_wary_as_before_but_never_bolder():
    model = store.build("remover", "float32", width=0.125)
    clean = [np.full((32, 32, 3), level, np.uint8) for level in (0, 90, 200)]
    before, keep = caution.alarm(model, clean), caution.keeper(model, clean)
    for change, left in ((1.0, 0), (-1.0, -4)):
        model.finder.get_layer("presence").bias.assign_add([change])
        keep()
        assert caution.alarm(model, clean) == pytest.approx(before + left, abs=1e-3)
