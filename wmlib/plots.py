"""The course's figures. Importing this module sets Matplotlib's style."""

import io
from collections.abc import Mapping
from itertools import cycle

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

Pictures = Mapping[str, np.ndarray]  # by caption: RGB or grey; uint8, or values from 0 to 1

# Okabe and Ito's, safe for colour blindness
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666"]
matplotlib.style.use(
    {
        "axes.prop_cycle": cycler(color=COLORS, marker=list("os^Dv*P")),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
        "lines.markersize": 4,
        "svg.hashsalt": "wmlib",  # else each file gets random ids
    }
)


def panels(count: int = 1, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    """An empty figure with `count` plots side by side."""
    figure = Figure((min(11, 3 + 4 * count), height))
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def gallery(*rows: Pictures, width: float = 10) -> Figure:
    """Rows of captioned pictures."""
    columns = max(map(len, rows))
    heights = [width / columns * max(p.shape[0] / p.shape[1] for p in row.values()) for row in rows]
    figure = Figure((width, sum(heights) + sum(0.27 + 0.18 * max(name.count("\n") for name in row) for row in rows)))
    for axes, row in zip(figure.subplots(len(rows), columns, squeeze=False, height_ratios=heights), rows, strict=True):
        for axis in axes:
            axis.set_axis_off()
        for axis, (caption, picture) in zip(axes, row.items(), strict=False):
            axis.imshow(as_bytes(picture))
            axis.set_title(caption, parse_math=False)
    return figure


def curves(histories: Mapping[str, pd.DataFrame], **labels: str) -> Figure:
    """A plot against the step for each `column="axis label"`. Validation RMSE comes with that of doing nothing."""
    figure, axes = panels(len(labels))
    for axis, (column, label) in zip(axes, labels.items(), strict=True):
        for name, history in histories.items():
            axis.plot(history["step"], history[column], label=name, markevery=max(1, len(history) // 12))
        if column == "val_rmse":
            axis.axhline(history["val_rmse_nothing"].iloc[0], color="k", linestyle="--", label="doing nothing")
        axis.set(xlabel="training step", ylabel=label)
    legend = max((axis.get_legend_handles_labels() for axis in axes), key=lambda entries: len(entries[1]))
    figure.legend(*legend, loc="outside upper center", ncols=3 if len(legend[1]) > 6 else 4)
    return figure


def stages(history: pd.DataFrame, **labels: str) -> Figure:
    """Like `curves`, for one training in numbered stages. There can be more of them than colours."""
    figure, axes = panels(len(labels))
    steps = history.groupby("stage")["step"]
    for axis, (column, label) in zip(axes, labels.items(), strict=True):
        for number, (_, rows) in enumerate(history.dropna(subset=column).groupby("stage")):
            axis.plot(rows["step"], rows[column], color=COLORS[number % 2], marker="")
        axis.secondary_xaxis("top").set_xticks(steps.median(), steps.median().index)
        axis.set(xlabel="training step", ylabel=label)
    return figure


def lines(table: pd.DataFrame, label: str) -> Figure:
    """A line for each column, along the rows."""
    figure, (axis,) = panels()
    for column in table:
        axis.plot(table.index, table[column], label=column)
    axis.set(xlabel=table.index.name, ylabel=label, ylim=(0, None))
    axis.tick_params("x", labelsize=9)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def bars(table: pd.DataFrame, label: str, whiskers: pd.DataFrame | None = None) -> Figure:
    """A group of bars for each row, with a bar for each column. `whiskers` reach this far to each side."""
    figure, (axis,) = panels(height=1.1 + len(table) * (0.15 + 0.17 * table.shape[1]))
    thickness = 0.8 / table.shape[1]
    for number, column in enumerate(table):
        reach = None if whiskers is None else whiskers[column]
        places, style = np.arange(len(table)) + number * thickness, {"elinewidth": 1, "marker": ""}
        axis.barh(places, table[column], thickness, xerr=reach, error_kw=style, label=column)
    axis.set_yticks(np.arange(len(table)) + 0.4 - thickness / 2, table.index, parse_math=False)
    axis.set(xlabel=label, ylabel=table.index.name)
    axis.invert_yaxis()
    if table.shape[1] > 1:
        figure.legend(loc="outside upper center", ncols=4)
    return figure


def survival(errors: pd.DataFrame) -> Figure:
    """Error left against visibility. Each row is a mark, indexed by family and name; each column is an attack."""
    figure, axes = panels(2)
    families, alone = list(errors.index.unique(0)), errors.drop(columns="collection")
    for axis, title, attacks in zip(
        axes, ("A thief with one photo", "A thief with many"), (alone, errors), strict=True
    ):
        for marker, ((family, name), row) in zip(cycle("os^Dv<>PX*"), attacks.iterrows()):
            style: dict = {"color": COLORS[families.index(family)], "marker": marker, "ms": 8, "fillstyle": "none"}
            axis.plot(row["nothing"], row.min(), linestyle="", label=f"{family}: {name}", clip_on=False, **style)
        axis.axline((0, 0), slope=1, color="k", linestyle="--", marker="", label="doing nothing")
        axis.set(title=title, xlabel="visibility, RMSE", ylabel="RMSE after the strongest attack")
        axis.set(xlim=(0, 1.1 * errors["nothing"].max()), ylim=(0, 1.15 * alone.min(axis=1).max()))
    figure.legend(*axis.get_legend_handles_labels(), loc="outside right center")
    return figure


def difference(picture: np.ndarray, other: np.ndarray, gain: float = 4) -> np.ndarray:
    """Where two uint8 pictures differ, magnified: black is equal, and white is 1 / `gain` of the range or more."""
    return (np.abs(picture.astype(np.float32) - other).mean(axis=2) * gain / 255).clip(0, 1)


def as_bytes(picture: np.ndarray) -> np.ndarray:
    """Any of the pictures that a gallery takes, as uint8 RGB."""
    levels = picture if picture.dtype == np.uint8 else np.rint(picture.clip(0, 1) * 255).astype(np.uint8)
    return np.dstack([levels] * 3) if levels.ndim == 2 else levels


def formats(figure: Figure) -> tuple[str, ...]:
    """The suffixes that suit a figure, the one for screens first."""
    return ("jpg",) if any(axis.images for axis in figure.axes) else ("png", "svg")


def encoded(figure: Figure, suffix: str) -> bytes:
    """The figure as a file. It holds no date, so equal figures give equal bytes."""
    options: dict[str, dict] = {"jpg": {"pil_kwargs": {"quality": 85}}, "svg": {"metadata": {"Date": None}}}
    file = io.BytesIO()
    figure.savefig(file, format=suffix, dpi=100, facecolor="white", **options.get(suffix, {}))
    return file.getvalue()
