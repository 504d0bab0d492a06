"""Comparing models on equal terms: the same pairs, and doing nothing beside them."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wmlib import api, benchmark, metrics
from wmlib.models.backend import keras
from wmlib.pairs import Pair, stack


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
