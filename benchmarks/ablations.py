"""What each step of `wmlib remove` is worth, as CSV: ablations.py PHOTOS [LOGOS]

The pairs are 448×448, and are made of validation photos, fonts and logos.
"""

import sys
from contextlib import nullcontext
from operator import itemgetter
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd

import wmlib
from wmlib import benchmark, photos
from wmlib.marks.assets import Assets
from wmlib.pairs import Pairs
from wmlib.removal import regions, scales

COUNT, KINDS = 40, ("text", "tiled", "logo", "clean")

remover = wmlib.load_model()


def without(*skipped: str) -> SimpleNamespace:
    parts = {name: itemgetter(1) if name in skipped else getattr(remover, name) for name in ("restorer", "polisher")}
    return SimpleNamespace(name="remover", finder=remover.finder, **parts)


def method(model: object, change: object) -> benchmark.Method:
    def removed(picture):
        with change:
            return scales.remove(model, picture).pixels

    return benchmark.blind(removed)


methods = {
    "all steps": method(remover, nullcontext()),
    "without the polisher": method(without("polisher"), nullcontext()),
    "without the restorer": method(without("restorer"), nullcontext()),
    "without pooling repeats": method(remover, patch.object(scales, "TILED_SHARE", 1)),
    "without the presence test": method(remover, patch.multiple(regions, SURE=-99, POSSIBLE=-99)),
}
validation, assets = photos.split(photos.find(sys.argv[1])).validation, Assets.gather((), sys.argv[2:]).split()[1]
pairs = (pair for kind in KINDS for pair in Pairs(validation, marks=kind, assets=assets).take(COUNT))
scores = benchmark.score(methods, pairs)
gains = benchmark.intervals(scores.query("kind != 'clean'"), "gain")[0].T.add_suffix(", dB")
unharmed = scores.query("kind == 'clean'").groupby("method", sort=False)["unharmed"].mean()
pd.concat([gains, unharmed], axis=1).to_csv(sys.stdout, float_format="%.2f", index_label="method")
