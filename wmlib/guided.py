"""What a map of the mark is worth: restorers that differ only in the map they get."""

import json
from dataclasses import asdict
from pathlib import Path

from wmlib.errors import WmlibError
from wmlib.models import store
from wmlib.models.backend import computing_in, fastest_precision, keras  # Keras without its start-up noise
from wmlib.models.blocks import Tensor, planes
from wmlib.models.estimates import apply_estimate, unpack
from wmlib.models.remover import build_restorer
from wmlib.pairs import MARKED_ALPHA
from wmlib.recipe import Recipe
from wmlib.training import loop, losses, steps
from wmlib.training.run import Run
from wmlib.training.train import Trained, make_pairs, make_schedule

GUIDES = ("no map", "predicted map", "true map")
CERTAIN = 6.0  # the logit of a sure pixel; both maps keep within it
ops = keras.ops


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
    return Trained(model, run.history, folder)
