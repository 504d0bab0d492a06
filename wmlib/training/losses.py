"""Losses. A *reconstruction* runs a model on a batch and returns its result and named terms, "loss" among them."""

import keras
from keras import ops

from wmlib.models.blocks import Tensor
from wmlib.models.estimates import apply_estimate, unpack
from wmlib.models.remover import PRESENCE_CELL, Remover
from wmlib.pairs import MARKED_ALPHA

Batch = dict[str, Tensor]
Terms = dict[str, Tensor]
WEIGHTS = {"error": 1.5, "draft": 0.6, "map": 0.7, "gain": 6, "presence": 0.25}
MAP_FLOOR = 0.1
ERROR_FLOOR = 0.02  # below about five grey levels the loss turns linear, or faint marks would flood it with noise
POLISHED_FLOOR = 0.008  # the ghosts that the polisher is there for are fainter than that


def rmse(result: Tensor, clean: Tensor, axis: tuple[int, ...] | None = None) -> Tensor:
    return ops.sqrt(ops.mean(ops.square(result - clean), axis) + 1e-8)


def log_error(result: Tensor, clean: Tensor, floor: float = ERROR_FLOOR) -> Tensor:
    """Like a mean of decibels: halving the error counts the same for a faint mark as for a strong one."""
    return ops.mean(ops.log1p(rmse(result, clean, (1, 2, 3)) / floor))


def cross_entropy(logits: Tensor, target: Tensor | float, axis: tuple[int, ...] | None = None) -> Tensor:
    return ops.mean(ops.softplus(logits) - logits * target, axis)


def log_map_error(logits: Tensor, coverage: Tensor) -> Tensor:
    """The logarithm keeps a few large, ambiguous marks from drowning out the rest of the batch."""
    return ops.mean(ops.log1p(cross_entropy(logits, coverage, (1, 2, 3)) / MAP_FLOOR))


def presence_error(logits: Tensor, coverage: Tensor, change: Tensor) -> Tensor:
    """One false alarm spoils a picture, so it costs as much as a whole missed mark. Cells beside a mark are free."""
    covered, changed = (ops.average_pool(x, PRESENCE_CELL, PRESENCE_CELL) for x in (coverage, change))
    visible = ops.mean(changed, -1, keepdims=True) > 0.004
    marked = ops.cast(ops.logical_and(covered > 0.04, visible), "float32")
    clear = ops.max_pool(covered, 3, 1, "same") == 0
    missed = ops.sum(marked * ops.softplus(-logits), (1, 2, 3)) / (ops.sum(marked, (1, 2, 3)) + 1)
    return ops.mean(missed + ops.softplus(ops.logsumexp(ops.where(clear, logits, -30), (1, 2, 3))))


def autoencoder_loss(model: keras.Model, batch: Batch) -> tuple[Tensor, Terms]:
    """The report's loss: RMSE over the batch."""
    result = model(batch["marked"])
    return result, {"loss": rmse(result, batch["clean"])}


def remover_loss(model: Remover, batch: Batch) -> tuple[Tensor, Terms]:
    """The error of the result and of the finder's draft, of both maps, and of the finder's gain and presence."""
    marked, clean, alpha = batch["marked"], batch["clean"], batch["alpha"]
    found, presence = model.finder([marked, batch["hint"]])
    restored = model.restorer([marked, _first_coarsened(found)])
    result = apply_estimate(marked, model.polisher([marked, restored]))
    logit, gain, _ = unpack(found)
    coverage = ops.minimum(alpha / (2 * MARKED_ALPHA), 1)
    invertible = coverage * ops.cast(alpha < 0.8, "float32")
    terms = {
        "error": log_error(result, clean, POLISHED_FLOOR),
        "draft": log_error(apply_estimate(marked, found), clean),
        "map": log_map_error(logit, coverage) + 0.5 * log_map_error(unpack(restored)[0], coverage),
        "gain": ops.mean(invertible * ops.abs(gain * (1 - alpha) - alpha * (1 - batch["additive"]))),
        "presence": presence_error(presence, coverage, ops.abs(marked - clean)),
    }
    return result, {"loss": sum(WEIGHTS[name] * term for name, term in terms.items()), **terms}


def _first_coarsened(estimates: Tensor) -> Tensor:
    """Blur the first estimate as if it came from a reduced copy, which is what the restorer gets on large photos."""
    first, others = ops.split(estimates, [1], 0)
    logit, correction = ops.split(ops.stop_gradient(first), [1], -1)
    coarse = ops.concatenate([ops.max_pool(logit, 3, 3, "same"), ops.average_pool(correction, 3, 3, "same")], -1)
    return ops.concatenate([ops.image.resize(coarse, first.shape[1:3]), others], 0)
