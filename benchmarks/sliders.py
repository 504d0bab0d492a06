"""Time the lessons' own widgets in their kernels, from a moved slider to the new picture. speed.py calls this."""

import ast
import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

import ipywidgets as ui
import nbformat

from wmlib import notebooks, pipeline
from wmlib.widgets import Studio

BRIEF = {"epochs": 1, "steps": 2, "test_pairs": 2}  # no widget is the faster for it


def in_lesson(path: Path, work: Path) -> tuple[float, str]:
    """Run a lesson as far as its widget, and return `slowest` for that."""
    notebook = notebooks.read(path)
    shown = next(
        n for n, cell in enumerate(notebook.cells) if cell.source.endswith("studio") or "s.explore(" in cell.source
    )
    timing = f"import runpy\nrunpy.run_path({__file__!r})['slowest'](_)"
    notebook.cells[shown + 1 :] = [nbformat.v4.new_code_cell(timing)]
    brief = {name: BRIEF[name] for name in BRIEF.keys() & notebooks.defaults(notebook)}
    with patch.dict(os.environ, WMLIB_RUN=str(work / "sliders"), WMLIB_FIGURES=str(work / "figures")):
        pipeline.execute(notebook, brief, work / path.name)
    return ast.literal_eval(notebooks.read(work / path.name).cells[-1].outputs[-1].data["text/plain"])


def slowest(widget: ui.VBox) -> tuple[float, str]:
    """The median seconds and the name of the slowest slider."""
    if isinstance(widget, Studio):
        widget.mode.value = "automatic and box"
    sliders = [control for row in widget.children[:-1] for control in row.children if hasattr(control, "max")]
    return max((median(_moves(slider)), slider.description) for slider in sliders)


def _moves(slider: ui.Widget) -> Iterator[float]:
    """Seconds for each of several moves along the track, and back to the start."""
    start, length = slider.value, slider.max - slider.min
    places = [slider.min + length * share for share in (0.15, 0.25, 0.35, 0.45, 0.65, 0.85)]
    ranged = isinstance(start, tuple)
    for value in (*((place / 2, (place + length) / 2) if ranged else place for place in places), start):
        started = time.perf_counter()
        slider.value = value
        yield time.perf_counter() - started
