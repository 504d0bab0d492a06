"""From a recipe to a trained model."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from wmlib import images, photos
from wmlib.errors import WmlibError
from wmlib.marks.assets import Assets
from wmlib.models import backend, resnet, store
from wmlib.models.remover import build_patch_discriminator
from wmlib.models.report import build_discriminator
from wmlib.pairs import Pair, Pairs
from wmlib.recipe import Recipe
from wmlib.training import caution, losses, steps
from wmlib.training.loop import Schedule, fit
from wmlib.training.run import SAMPLES_FOLDER, Run

FAVOR = 6
SMALL_CROP = 64  # pixels


@dataclass(frozen=True)
class Trained:
    """Also unpacks as `model, history`."""

    model: keras.Model
    history: pd.DataFrame
    folder: Path

    def __iter__(self) -> Iterator[Any]:
        return iter((self.model, self.history))

    def samples(self) -> dict[int, np.ndarray]:
        """The results for the watched picture, by step."""
        return {step: images.read_rgb(self.folder / SAMPLES_FOLDER / f"{step}.png") for step in self.history["step"]}


def train(folder: Path | str, recipe: Recipe, quiet: bool = False, watched: np.ndarray | None = None) -> Trained:
    """Train into `folder`, or resume the run that is there. Each checkpoint keeps its result for `watched` pixels."""
    strategy = _strategy()
    pairs, validation = make_pairs(recipe)
    keras.utils.set_random_seed(recipe.seed)
    with strategy.scope():
        update = make_step(recipe)
    photo_count = len(set(pairs.photos))
    settings = json.loads(json.dumps(asdict(recipe), default=str)) | {"the number of training photos": photo_count}
    run = Run(Path(folder), settings, watched)
    tuning = recipe.start == "remover"
    adjust = caution.keeper(update.model, [pair.clean for pair in validation]) if tuning else lambda: None
    fit(update, pairs, validation, make_schedule(recipe, photo_count), run, strategy, quiet, adjust)
    return Trained(update.model, run.history, run.folder)


def make_pairs(recipe: Recipe) -> tuple[Pairs, list[Pair]]:
    """Training pairs, and validation pairs made of other photos, fonts and logos."""
    split = photos.split(photos.find(recipe.photos), recipe.count, recipe.split_seed)
    if not split.train or not split.validation:
        raise WmlibError(f"{recipe.photos}: too few photos to keep some for validation; 30 are nearly always enough")
    chosen = split.train[: recipe.training_photos]
    favored = _favored(chosen, recipe)
    own_logo = Path(recipe.logo) if recipe.logo else None
    seen, unseen = replace(
        Assets.gather(recipe.fonts, recipe.logos, recipe.screens), own_logo=own_logo, own_text=recipe.text
    ).split()
    marks = "own" if (recipe.logo or recipe.text) and recipe.marks == "varied" else recipe.marks
    sparse = marks == "report" and recipe.network == "autoencoder" and recipe.crop <= SMALL_CROP
    drawn, mix = chosen + favored * (FAVOR - 1), "report, half clean" if sparse else marks
    training = Pairs(drawn, recipe.crop, mix, augment=recipe.augment, assets=seen, seed=recipe.seed)
    marks = marks.partition(",")[0]  # validation pairs are large, and need no clean ones added
    validation = Pairs(split.validation, recipe.validation_side, marks, augment=recipe.augment, assets=unseen)
    return training, validation.take(recipe.validation_pairs)


def make_schedule(recipe: Recipe, photo_count: int) -> Schedule:
    total = recipe.steps or (recipe.epochs and math.ceil(recipe.epochs * photo_count / recipe.batch))
    return Schedule(
        int(total) if total else None,
        recipe.minutes,
        recipe.batch,
        recipe.checkpoint_every,
        recipe.warmup,
        recipe.decay,
    )


def make_step(recipe: Recipe) -> steps.Supervised:
    model = _starting_model(recipe)
    reconstruction = losses.remover_loss if recipe.network == "remover" else steps.shared_autoencoder_loss
    optimizer = steps.make_optimizer(recipe.optimizer, recipe.learning_rate, recipe.clip)
    if not recipe.adversarial_weight:
        return steps.Supervised(model, reconstruction, optimizer)
    with backend.computing_in(recipe.precision or backend.fastest_precision()):
        discriminator = build_patch_discriminator() if recipe.network == "remover" else build_discriminator(recipe.crop)
    return steps.Adversarial(
        model,
        reconstruction,
        optimizer,
        discriminator,
        steps.make_optimizer("adam", recipe.learning_rate),
        recipe.adversarial_weight,
        recipe.reconstruction_weight,
    )


def _favored(training: list[Path], recipe: Recipe) -> list[Path]:
    in_folder = [path for path in training if recipe.favor in path.parent.parts]
    if recipe.favor and not in_folder:
        raise WmlibError(f"{recipe.photos}: no training photos in a folder named {recipe.favor!r}")
    lines = Path(recipe.hard).read_text("utf-8-sig", "replace").splitlines() if recipe.hard else []
    wanted = {Path(recipe.photos, line).expanduser() for line in lines}
    listed = [path for path in training if path in wanted]
    if recipe.hard and not listed:
        raise WmlibError(f"{recipe.hard} lists none of the training photos; give paths relative to {recipe.photos}")
    return in_folder + listed


def _starting_model(recipe: Recipe) -> keras.Model:
    if recipe.start not in ("scratch", "imagenet"):
        model = store.load_model(recipe.start, recipe.precision)
        if model.name != recipe.network:
            raise WmlibError(f"{recipe.start} holds the {model.name}, so the {recipe.network} cannot start from it")
        return model
    model = store.build(recipe.network, recipe.precision, **recipe.options)
    if recipe.start == "imagenet":
        if recipe.network != "remover" or recipe.options:
            raise WmlibError("ImageNet weights fit only the remover at its usual width")
        resnet.load_imagenet(model.finder)
    return model


@cache
def _strategy() -> tf.distribute.Strategy:
    if "TF_CONFIG" in os.environ:
        return tf.distribute.MultiWorkerMirroredStrategy()
    several_gpus = len(tf.config.list_physical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several_gpus else tf.distribute.get_strategy()
