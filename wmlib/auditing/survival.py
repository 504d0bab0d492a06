"""How much of a mark survives each attack, as one row of means. For comparing many marks."""

import numpy as np
import pandas as pd

from wmlib import metrics
from wmlib.auditing import attacks, trials
from wmlib.marks.owner import Mark
from wmlib.pairs import through_jpeg


def errors(
    photos: list[np.ndarray],
    mark: Mark,
    scored: int,
    *,
    apply: trials.Apply = Mark.applied,
    tuned: attacks.Model = None,
    quality: int | None = None,
) -> pd.Series:
    """Each attack's mean RMSE on the first `scored` photos. All the photos serve the collection attack.

    `tuned` is a second remover. With `quality`, marked photos and originals are first saved as JPEG.
    """
    marked = trials.prepare(photos, mark, apply=apply)
    if quality:
        marked = [
            t._replace(clean=through_jpeg(t.clean, quality), marked=through_jpeg(t.marked, quality)) for t in marked
        ]
    methods = attacks.against(marked, mark.tiled, None)
    if tuned is not None:
        methods |= {f"tuned, {name}": method for name, method in attacks.with_remover(tuned).items()}
    rows = [{name: metrics.rmse(method(t), t.clean) for name, method in methods.items()} for t in marked[:scored]]
    return pd.DataFrame(rows).mean()


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """From rows of `errors`: how visible each mark is, its strongest attack, and what that leaves."""
    visibility, left = table["nothing"], table.min(axis=1)
    columns = {"visibility": visibility, "strongest": table.idxmin(axis=1), "left": left, "share": left / visibility}
    return pd.DataFrame(columns)
