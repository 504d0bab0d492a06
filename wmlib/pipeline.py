"""The course as a whole: copy it, execute its lessons with papermill, and gather them into one page."""

import ast
import math
import os
import shutil
import textwrap
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from wmlib import files, notebooks, records, settings
from wmlib.errors import WmlibError

# A profile's parameters for all lessons, and then for single ones.
PROFILES: dict[str, dict[str, dict[str, Any]]] = {
    "quick": {},  # the lessons' own defaults
    "full": {
        "all": {"photos": "coco", "count": 5000, "batch": 2, "side": 448, "test_pairs": 200},
        "03": {"epochs": 40, "crop": 48, "test_pairs": 100},
        "04": {"epochs": 0.5, "crop": 48, "seeds": 3, "sweep": True, "test_pairs": 16},
        "05": {"epochs": 1, "crop": 64, "test_pairs": 50},
        "06": {"steps": 2500, "crop": 64, "test_pairs": 30},
        "07": {"steps": 5000},
        "08": {"test_pairs": 30},
        "09": {"steps": 5000, "collected": 100, "test_pairs": 20},
    },
}
LESSON_FILES = "[0-9][0-9]_*.ipynb"
WIDGET = "application/vnd.jupyter.widget-view+json"


def init(folder: Path | str) -> None:
    """Copy the notebooks and their data into `folder`. Files that are already there are kept."""
    for part in ("notebooks", "data/samples", "data/results"):
        for source in (settings.COURSE / part).rglob("*"):
            relative = source.relative_to(settings.COURSE)
            hidden = any(name.startswith(".") for name in relative.parts)
            if source.is_file() and not hidden and not os.path.lexists(folder / relative):
                with files.atomic(folder / relative) as temporary:
                    shutil.copyfile(source, temporary)


def run(
    lessons: Iterable[str] = (),
    *,
    profile: str = "quick",
    photos: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    out: Path | str | None = None,
    solutions: bool = False,
    record: bool = False,
) -> list[Path]:
    """Execute lessons of the course in the current folder, with their `solutions` if asked, and return the copies.

    With `record`, the tables of their experiments replace the course's recorded ones.
    """
    if profile not in PROFILES:
        raise WmlibError(f"unknown profile {profile!r}: choose {' or '.join(PROFILES)}")
    folder = Path(out or os.environ.get("WMLIB_RUN") or Path("runs", profile))
    if folder.resolve() == Path("notebooks").resolve():
        raise WmlibError(f"{folder} holds the lessons themselves; choose another run folder")
    read = {folder / path.name: notebooks.read(path) for path in chosen(lessons)}
    given = ({"photos": photos} if photos else {}) | dict(parameters or {})
    plans = _planned(read, PROFILES[profile], given, folder)
    folder.mkdir(parents=True, exist_ok=True)
    for target, notebook in read.items():
        started = time.monotonic()
        if solutions:
            notebook.cells += notebooks.solution_cells(notebook)
        execute(notebook, plans[target], target)
        if record and (number := target.name[:2]) in records.LESSONS:
            used = notebooks.defaults(notebook) | plans[target]
            command = records.command(number, profile, {name: used[name] for name in given if name in used})
            records.record(folder, number, command, used.get("seed", 0), (time.monotonic() - started) / 60)
        print(f"{target.stem:<32} {time.monotonic() - started:5.0f} s  {target}", flush=True)
    return list(read)


def report(folder: Path) -> Path:
    """Join a run folder's executed lessons into one page, with their pictures inside it."""
    from nbconvert import HTMLExporter

    if not (executed := sorted(folder.glob(LESSON_FILES))):
        raise WmlibError(f"{folder} holds no executed lessons: make them with `wmlib run`")
    joined = notebooks.read(executed[0])
    joined.cells = [cell for path in executed for cell in notebooks.read(path).cells]
    for number, cell in enumerate(joined.cells):
        cell.id = f"cell-{number}"  # each lesson numbers its own
    page, _ = HTMLExporter().from_notebook_node(joined, {"metadata": {"name": "wmlib course report"}})
    with files.atomic(folder / "report.html") as temporary:
        temporary.write_text(page, "utf-8")
    return folder / "report.html"


def chosen(lessons: Iterable[str]) -> list[Path]:
    course = sorted(Path("notebooks").glob(LESSON_FILES))
    if not course:
        raise WmlibError("there is no course in this folder: go to one, or make one with `wmlib init DIR`")
    wanted = {lesson: [p for p in course if lesson.zfill(2) in (p.name[:2], p.stem, p.name)] for lesson in lessons}
    if unknown := [lesson for lesson, paths in wanted.items() if not paths]:
        raise WmlibError(f"unknown lesson {unknown[0]!r}: choose from {', '.join(path.name[:2] for path in course)}")
    return sorted({path for paths in wanted.values() for path in paths}) or course


def _planned(read: dict[Path, NotebookNode], profile: dict[str, dict], given: dict, folder: Path) -> dict[Path, dict]:
    """Each lesson's own parameters. papermill would only warn of a misspelt one, and take "false" for true."""
    known = {target: notebooks.defaults(notebook) for target, notebook in read.items()}
    names = {name for own in known.values() for name in own} - {"run_folder"}
    if unknown := given.keys() - names:
        choices = "use --out" if "run_folder" in unknown else f"these lessons have {', '.join(sorted(names))}"
        raise WmlibError(f"cannot set the parameter {', '.join(map(repr, sorted(unknown)))}: {choices}")
    plans = {}
    for target, own in known.items():
        wanted = profile.get("all", {}) | profile.get(target.name[:2], {}) | given | {"run_folder": folder}
        plans[target] = {name: _typed(name, value, type(own[name])) for name, value in wanted.items() if name in own}
    return plans


def _typed(name: str, given: Any, kind: type) -> Any:
    if kind is str:
        return str(given)
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(str(given).capitalize() if kind is bool else str(given))
        if (type(value) is kind or (type(value), kind) == (int, float)) and value not in (math.inf, -math.inf):
            return kind(value)
    raise WmlibError(f"{name} takes a value of type {kind.__name__}, not {given!r}")


class _ThisInterpreter(AsyncKernelManager):
    def __init__(self, **options: Any) -> None:
        # With no folders to search, "python3" means this interpreter, whatever kernels the user has installed.
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if zmq.has("curve"):
            self.transport_encryption = "auto"  # else the kernel warns at every start


def execute(notebook: NotebookNode, parameters: dict[str, Any], target: Path) -> None:
    """Run one notebook in this interpreter, and save it with its outputs as `target`."""
    begun: list[str] = []
    try:
        executed = papermill.execute_notebook(
            notebook,
            str(target).replace("{", "{{").replace("}", "}}"),  # papermill treats it as a template
            parameters,
            kernel_name="python3",
            progress_bar=False,
            kernel_manager_class=_ThisInterpreter,
            shutdown_kernel="immediate",
            store_widget_state=False,
            on_cell_execute=lambda cell, cell_index: begun.append(cell.source),
        )
    except (papermill.PapermillExecutionError, DeadKernelError) as error:
        died = isinstance(error, DeadKernelError)
        cause = "the kernel died, perhaps for lack of memory" if died else f"{error.ename}: {error.evalue}"  # type: ignore[union-attr]
        cell = f"cell [{len(begun)}] ({begun[-1].strip().splitlines()[0]})" if begun else "its start"
        raise WmlibError(f"{target.stem} failed at {cell}: {textwrap.shorten(cause, 300)}; see {target}") from error
    for output in (output for cell in executed.cells for output in cell.get("outputs", [])):
        if WIDGET in output.get("data", {}):  # without a kernel it would show as an error
            output.data = {"text/plain": "Run this cell in JupyterLab to use the widget."}
    notebooks.write(executed, target)
