"""Comparisons on equal terms: methods on the same pairs, and restorers that differ only in the map they get."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from wmlib import api, benchmark, metrics
from wmlib.errors import WmlibError
from wmlib.models import store
from wmlib.models.backend import computing_in, fastest_precision, keras  # Keras without its start-up noise
from wmlib.models.blocks import Tensor, planes
from wmlib.models.remover import apply_estimate, build_restorer, unpack
from wmlib.pairs import MARKED_ALPHA, Pair, stack
from wmlib.recipe import Recipe
from wmlib.training import loop, losses, steps
from wmlib.training.run import Run
from wmlib.training.train import Trained, make_pairs, make_schedule

GUIDES = ("no map", "predicted map", "true map")
CERTAIN = 6.0  # the logit of a sure pixel; both maps keep within it
ops = keras.ops


def restored(model: keras.Model, pair: Pair) -> np.ndarray:
    """A model's result for a pair. Only a guided restorer is shown more than the marked picture."""
    if model.name != "guided":
        return api.remove(pair.marked, model=model)
    batch = stack([pair])
    result = model.predict_on_batch([batch["marked"], batch["alpha"]])[0]
    return np.rint(result.clip(0, 1) * 255).astype(np.uint8)


def compare(models: Mapping[str, keras.Model], pairs: Sequence[Pair]) -> pd.DataFrame:
    """Mean scores on the same pairs: a row for doing nothing, then one for each model."""
    methods = {name: partial(restored, model) for name, model in models.items()}
    scores = benchmark.score(methods, pairs).drop(columns=benchmark.BOOKKEEPING)
    return scores.groupby("method", sort=False).mean()


def score_removal(pair: Pair) -> dict[str, float]:
    """The shipped remover on one pair: its result, its map, and the share of the pixels that it changed."""
    result, probability = api.removal(pair.marked, None, None)
    return {
        "rmse_nothing": metrics.rmse(pair.marked, pair.clean),
        "rmse": metrics.rmse(result, pair.clean),
        "gain": metrics.psnr(result, pair.clean) - metrics.psnr(pair.marked, pair.clean),
        "mask_f1": metrics.mask_f1(probability / 255, pair.mask),
        "changed": float((result != pair.marked).any(axis=2).mean()),
    }


def guiding_logit(guide: str, image: Tensor, alpha: Tensor, remover: str) -> Tensor:
    """The only thing in which the three restorers differ."""
    if guide == "no map":
        return alpha * 0  # a probability of one half everywhere
    if guide == "true map":
        return (2 * ops.cast(alpha >= MARKED_ALPHA, "float32") - 1) * CERTAIN
    if guide == "predicted map":
        finder = store.load_model(remover).finder
        finder.trainable = False
        logit, _, _ = unpack(finder([image, alpha * 0])[0])  # no hint; the finder's gain and offset are dropped
        return ops.clip(logit, -CERTAIN, CERTAIN)
    raise WmlibError(f"unknown guide {guide!r}: choose from {', '.join(GUIDES)}")


class Guided(steps.Supervised):
    """Trains a model that takes the marked picture and the true opacity, of which its guide decides what it sees."""

    def __init__(self, model: keras.Model, optimizer: keras.Optimizer) -> None:
        super().__init__(model, self.error, optimizer)

    def predict(self, batch: losses.Batch) -> Tensor:
        return self.model([batch["marked"], batch["alpha"]])

    def error(self, model: keras.Model, batch: losses.Batch) -> tuple[Tensor, losses.Terms]:
        result = self.predict(batch)
        return result, {"loss": losses.log_error(result, batch["clean"])}


def build_guided(guide: str, width: float, seed: int = 0, remover: str = "remover") -> keras.Model:
    """[image, alpha] -> result. The same seed gives the same first weights, whatever the guide."""
    image, alpha = planes(3), planes(1)
    estimate = ops.concatenate([guiding_logit(guide, image, alpha, remover), *[alpha * 0] * 4], -1)  # no correction yet
    keras.utils.set_random_seed(seed)
    with computing_in(fastest_precision()):
        restorer = build_restorer(width)
    model = keras.Model([image, alpha], apply_estimate(image, restorer([image, estimate])), name="guided")
    model.options_json = json.dumps({"guide": guide, "width": width})
    return model


def train_guided(folder: Path, recipe: Recipe, quiet: bool = False) -> Trained:
    """Like `train`, for a new restorer with the options `guide` and `width`. The recipe's start lends its finder."""
    pairs, validation = make_pairs(recipe)
    model = build_guided(**recipe.options, seed=recipe.seed, remover=recipe.start)
    update = Guided(model, steps.make_optimizer(recipe.optimizer, recipe.learning_rate, recipe.clip))
    run = Run(folder, json.loads(json.dumps(asdict(recipe))))
    loop.fit(update, pairs, validation, make_schedule(recipe, len(pairs.photos)), run, quiet=quiet)
    return Trained(model, run.history)
