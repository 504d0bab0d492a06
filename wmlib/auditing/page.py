"""The report: one HTML file that loads nothing else."""

import base64
import io
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd
from PIL import Image

from wmlib.auditing import advice, attacks, sources, trials


class Example(NamedTuple):
    name: str
    clean: np.ndarray
    results: dict[str, np.ndarray]  # by attack


def render(table: pd.DataFrame, examples: list[Example], photos: sources.Sources) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wmlib.auditing", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"data_uri": _data_uri, "percent": "{:.0%}".format, "levels": lambda x: f"{255 * x:.2f}"}
    changes = advice.by_change(table)
    return environment.get_template("page.html").render(
        mark=table["mark"].iloc[0],
        verdict=advice.verdict(table),
        attacks=list(advice.by_attack(table).itertuples()),
        changes=list(changes.itertuples()),
        given=changes.loc[advice.AS_GIVEN],
        descriptions=attacks.DESCRIPTIONS,
        examples=examples,
        photos=photos,
        scored=table.number.max(),
        scored_per_change=table.groupby("change").number.max().min(),
        frame=trials.FRAME,
        x_ticks=_ticks(changes.visibility.max()),
        y_ticks=_ticks(changes.error.max()),
    )


def _ticks(largest: float) -> list[float]:
    """Round numbers of brightness levels, from 0 to beyond `largest`."""
    top = max(255 * largest, 0.1)
    step = next(step for power in range(-2, 3) for unit in (1, 2, 5) if (step := unit * 10**power) * 6 > top)
    return [round(step * index, 2) for index in range(int(top / step) + 2)]


def _data_uri(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90, subsampling=0)  # fine enough to keep faint traces
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
