"""The one training loop: progress, validation, checkpoints and resuming, on one device or several."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import tensorflow as tf
from tqdm import tqdm

from wmlib import metrics
from wmlib.errors import WmlibError
from wmlib.pairs import Pair, Pairs, stack
from wmlib.training.losses import Batch, Terms
from wmlib.training.run import Run
from wmlib.training.steps import Supervised

PREFETCH = 3  # batches


@dataclass(frozen=True)
class Schedule:
    """A run lasts `steps`, or without them `minutes`. The learning rate rises, holds, then falls to zero."""

    steps: int | None
    minutes: float | None
    batch: int
    checkpoint_every: int
    warmup: int = 0  # steps
    decay: float = 0  # share of the run

    def progress(self, run: Run) -> float:
        return run.step / self.steps if self.steps else run.seconds / 60 / (self.minutes or 1)

    def rate(self, run: Run) -> float:
        return min(1, (run.step + 1) / (self.warmup + 1), (1 - self.progress(run)) / max(self.decay, 1e-9))


def fit(
    update: Supervised,
    pairs: Pairs,
    validation: Sequence[Pair],
    schedule: Schedule,
    run: Run,
    strategy: tf.distribute.Strategy | None = None,
    quiet: bool = False,
    before_checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """Train until the schedule ends, from the run's checkpoint if it has one."""
    strategy = strategy or tf.distribute.get_strategy()
    if strategy.cluster_resolver and not schedule.steps:
        raise WmlibError("several machines would not agree on when the minutes are over: give --steps")
    take_step, predict = _compiled_step(update, strategy), tf.function(update.predict, autograph=False)
    run.resume(update)
    leads = strategy.extended.should_checkpoint or not strategy.cluster_resolver
    batches, recent = _batches(pairs, schedule.batch, run.step, strategy), []
    started, progress = time.monotonic() - run.seconds, schedule.progress(run)
    shape = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1, initial=min(progress, 1), bar_format=shape, disable=quiet or not leads, mininterval=1) as bar:
        while progress < 1:
            terms = take_step(next(batches), tf.constant(schedule.rate(run), tf.float32))
            recent.append({name: float(value) for name, value in terms.items()})
            run.step, run.seconds = run.step + 1, time.monotonic() - started
            _stop_unless_finite(list(recent[-1].values()), run)
            progress = schedule.progress(run)
            if progress >= 1 or run.step % schedule.checkpoint_every == 0:
                before_checkpoint()
                scores = validate(predict, validation)
                _stop_unless_finite(list(scores.values()), run)
                run.rows.append(
                    {"step": run.step, "minutes": run.seconds / 60, **pd.DataFrame(recent).mean(), **scores}
                )
                recent = []
                bar.set_postfix(step=run.step, validation_rmse=f"{scores['val_rmse']:.4f}", refresh=False)
                if leads and progress < 1:
                    run.save(update)
            bar.update(min(progress, 1) - bar.n)
    if leads:
        run.save(update)


def validate(predict: Callable[[Batch], tf.Tensor], pairs: Sequence[Pair]) -> dict[str, float]:
    """Mean RMSE, that of doing nothing, and the mean gain in dB on the pairs that carry a mark."""
    errors, untouched, gains = [], [], []
    for pair in pairs:
        batch = stack([pair])
        result, marked, clean = predict(batch).numpy()[0].clip(0, 1), batch["marked"][0], batch["clean"][0]
        if not np.isfinite(result).all():
            return {"val_rmse": math.nan}
        errors.append(metrics.rmse(result, clean))
        untouched.append(metrics.rmse(marked, clean))
        if pair.mask.any():
            gains.append(metrics.psnr(result, clean) - metrics.psnr(marked, clean))
    means = (float(np.mean(values or [0])) for values in (errors, untouched, gains))
    return dict(zip(("val_rmse", "val_rmse_nothing", "val_gain"), means, strict=True))


def _stop_unless_finite(values: list[float], run: Run) -> None:
    if not np.isfinite(values).all():
        raise WmlibError(f"the loss is not a number at step {run.step}; {run.folder} keeps its last good checkpoint")


def _compiled_step(update: Supervised, strategy: tf.distribute.Strategy) -> Callable[[Batch, tf.Tensor], Terms]:
    peaks = [(optimizer, float(optimizer.learning_rate.numpy())) for _, optimizer in update.learners.values()]

    @tf.function(autograph=False)
    def step(batch: Batch, rate: tf.Tensor) -> Terms:
        for optimizer, peak in peaks:
            optimizer.learning_rate.assign(peak * rate)
        return {name: strategy.reduce("mean", term, None) for name, term in strategy.run(update, (batch,)).items()}

    return step


def _batches(pairs: Pairs, size: int, first_step: int, strategy: tf.distribute.Strategy) -> Iterator[Batch]:
    """Step n trains on pairs n * size and onward, however many replicas share them."""
    if size % strategy.num_replicas_in_sync:
        raise WmlibError(f"a batch of {size} cannot be shared by {strategy.num_replicas_in_sync} devices")
    share = size // strategy.num_replicas_in_sync

    def draw(step: int) -> Batch:
        def for_replica(context: tf.distribute.experimental.ValueContext) -> Batch:
            first = step * size + context.replica_id_in_sync_group * share
            return stack(pairs[number] for number in range(first, first + share))

        return strategy.experimental_distribute_values_from_function(for_replica)

    # A thread rather than tf.data, which would wrap an error about a user's file in a page of its own.
    with ThreadPoolExecutor(1) as background:
        ahead = deque(background.submit(draw, first_step + step) for step in range(PREFETCH))
        for step in itertools.count(first_step + PREFETCH):
            ahead.append(background.submit(draw, step))
            yield ahead.popleft().result()
