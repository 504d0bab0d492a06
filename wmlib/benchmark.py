"""Scoring any removal method on pairs: made-up ones, or a user's own folders."""

import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy import stats

from wmlib import images, metrics, photos
from wmlib.errors import WmlibError
from wmlib.pairs import Pair

Method = Callable[[Pair], np.ndarray]

NOTHING = "doing nothing"
BOOKKEEPING = ["kind", "number", "unharmed", "milliseconds"]  # the columns of a score that are not error measures
HARM = 2  # levels; a picture in which no value moves by more is unharmed
MARKED_LEVELS = 8  # in a user's pair, a pixel that differs by more counts as marked; compression noise is mostly less


def score(methods: Mapping[str, Method], pairs: Iterable[Pair]) -> pd.DataFrame:
    """A row for each pair and method. Doing nothing is always among the methods."""
    rows = []
    for number, pair in enumerate(pairs):
        for name, method in {NOTHING: lambda pair: pair.marked, **methods}.items():
            started = time.perf_counter()
            result = method(pair)
            milliseconds = (time.perf_counter() - started) * 1000
            errors = metrics.score(result, pair.marked, pair.clean, pair.mask)
            unharmed = cv2.norm(result, pair.clean, cv2.NORM_INF) <= HARM
            facts = dict(zip(BOOKKEEPING, (pair.kind, number, unharmed, milliseconds), strict=True))
            rows.append({"method": name, **facts, **errors})
    return pd.DataFrame(rows)


def intervals(scores: pd.DataFrame, column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each kind and method, the mean of a column and half the width of its 95% interval (Student's t)."""
    groups = scores.groupby(["kind", "method"], sort=False)[column]
    halves = groups.sem() * stats.t.ppf(0.975, groups.count() - 1)
    order = {"index": scores["kind"].unique(), "columns": scores["method"].unique()}
    return groups.mean().unstack().reindex(**order), halves.unstack().reindex(**order)


def inpainting(pair: Pair) -> np.ndarray:
    """Telea's classical method. It is given the true mask, which no real photo comes with."""
    return cv2.inpaint(pair.marked, pair.mask.astype(np.uint8), 3, cv2.INPAINT_TELEA)


def blind(function: Callable[[np.ndarray], np.ndarray] | str) -> Method:
    """A method that sees only a copy of the marked picture. A text such as "module:name" is imported."""
    try:
        call = pkgutil.resolve_name(function) if isinstance(function, str) else function
    except (ImportError, AttributeError, ValueError) as error:
        raise WmlibError(f"cannot import {function!r}: {error}; write it as module:function") from error

    def method(pair: Pair) -> np.ndarray:
        result = np.asarray(call(pair.marked.copy()))
        if (result.shape, result.dtype) != (pair.marked.shape, np.uint8):
            raise WmlibError(f"a method must return uint8 {pair.marked.shape}, not {result.dtype} {result.shape}")
        return result

    return method


def from_folders(marked: Path | str, clean: Path | str) -> Iterator[Pair]:
    """Pairs of files with the same name but for the suffix. A subfolder's name becomes the kind of its pairs."""
    if not marked or not clean:
        raise WmlibError("give both a folder of marked pictures and a folder of their originals")
    originals = _by_name(clean)
    for name, path in _by_name(marked).items():
        if name not in originals:
            raise WmlibError(f"{path}: no clean picture of this name in {clean}")
        picture, original = images.read_rgb(path), images.read_rgb(originals[name])
        if picture.shape != original.shape:
            raise WmlibError(f"{path} and {originals[name]} differ in size")
        mask = cv2.absdiff(picture, original).max(axis=2) > MARKED_LEVELS
        yield Pair(picture, original, mask.astype(np.float32), np.zeros_like(mask), name.parent.name or "own")


def _by_name(folder: Path | str) -> dict[Path, Path]:
    root = Path(folder).expanduser()
    named: dict[Path, Path] = {}
    for path in photos.find(root):
        name = path.relative_to(root).with_suffix("")
        if name in named:
            raise WmlibError(f"{path} and {named[name]} have the same name, so their pair is in doubt")
        named[name] = path
    return named
