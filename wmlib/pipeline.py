"""Copy the course, and execute its lessons with papermill. `python -m wmlib.pipeline` refreshes their saved outputs."""

import ast
import math
import os
import re
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from wmlib import files, settings
from wmlib.errors import WmlibError

PROFILES: dict[str, dict[str, Any]] = {
    "quick": {},  # the lessons' own defaults
    "full": {
        **{"photos": "coco", "count": 5000, "epochs": 40, "batch": 2, "learning_rate": 0.001, "side": 448},
        **{"crop": 64, "steps": 5000, "test_pairs": 200},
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
) -> list[Path]:
    """Execute lessons of the course in the current folder, with their `solutions` if asked, and return the copies."""
    if profile not in PROFILES:
        raise WmlibError(f"unknown profile {profile!r}: choose {' or '.join(PROFILES)}")
    folder = Path(out or os.environ.get("WMLIB_RUN") or Path("runs", profile))
    if folder.resolve() == Path("notebooks").resolve():
        raise WmlibError(f"{folder} holds the lessons themselves; choose another run folder")
    notebooks = {folder / path.name: _read(path) for path in _chosen(lessons)}
    given = ({"photos": photos} if photos else {}) | dict(parameters or {})
    plans = _planned(notebooks, PROFILES[profile] | {"run_folder": str(folder)}, given)
    folder.mkdir(parents=True, exist_ok=True)
    for target, notebook in notebooks.items():
        started = time.monotonic()
        if solutions:
            notebook.cells += solution_cells(notebook)
        _execute(notebook, plans[target], target)
        print(f"{target.stem:<32} {time.monotonic() - started:5.0f} s  {target}", flush=True)
    return list(notebooks)


def report(folder: Path) -> Path:
    """Join a run folder's executed lessons into one page, with their pictures inside it."""
    from nbconvert import HTMLExporter

    if not (executed := sorted(folder.glob(LESSON_FILES))):
        raise WmlibError(f"{folder} holds no executed lessons: make them with `wmlib run`")
    joined = _read(executed[0])
    joined.cells = [cell for path in executed for cell in _read(path).cells]
    for number, cell in enumerate(joined.cells):
        cell.id = f"cell-{number}"  # each lesson numbers its own
    page, _ = HTMLExporter().from_notebook_node(joined, {"metadata": {"name": "wmlib course report"}})
    with files.atomic(folder / "report.html") as temporary:
        temporary.write_text(page, "utf-8")
    return folder / "report.html"


def refresh(lessons: Iterable[str] = ()) -> None:
    """Run lessons and their solutions afresh, then save the outputs in the source notebooks."""
    with tempfile.TemporaryDirectory() as scratch:
        for executed in run(lessons, out=os.environ.get("WMLIB_RUN") or scratch, solutions=True):
            notebook = _read(executed)
            notebook.cells = [c for c in notebook.cells if not {"injected-parameters", "solution"} & _tags(c)]
            notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
            for cell in notebook.cells:
                cell.metadata = {"tags": sorted(_tags(cell))} if _tags(cell) else {}
            for number, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
                for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
                    counted.execution_count = number
                if "answer" in _tags(cell):  # the picture under the lesson's question
                    picture = {kind: data for kind, data in cell.outputs[-1].data.items() if kind.startswith("image/")}
                    notebook.cells[0].attachments = {"answer": picture}
            _write(notebook, Path("notebooks", executed.name))


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    """The names and values in the parameters cell."""
    source = "\n".join(cell.source for cell in notebook.cells if "parameters" in _tags(cell))
    return {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(source).body}  # type: ignore[attr-defined]


def solution_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code that is folded away under the exercises."""
    text = "\n".join(cell.source for cell in notebook.cells if "<details>" in cell.source)
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    return [nbformat.v4.new_code_cell(block, metadata={"tags": ["solution"]}) for block in blocks]


def _chosen(lessons: Iterable[str]) -> list[Path]:
    course = sorted(Path("notebooks").glob(LESSON_FILES))
    if not course:
        raise WmlibError("there is no course in this folder: go to one, or make one with `wmlib init DIR`")
    wanted = {lesson: [p for p in course if lesson.zfill(2) in (p.name[:2], p.stem, p.name)] for lesson in lessons}
    if unknown := [lesson for lesson, paths in wanted.items() if not paths]:
        raise WmlibError(f"unknown lesson {unknown[0]!r}: choose from {', '.join(path.name[:2] for path in course)}")
    return sorted({path for paths in wanted.values() for path in paths}) or course


def _planned(notebooks: dict[Path, NotebookNode], preset: dict[str, Any], given: dict[str, Any]) -> dict[Path, dict]:
    """Each lesson's own parameters. papermill would only warn of a misspelt one, and take "false" for true."""
    known = {target: defaults(notebook) for target, notebook in notebooks.items()}
    names = {name for own in known.values() for name in own} - {"run_folder"}
    if unknown := given.keys() - names:
        choices = "use --out" if "run_folder" in unknown else f"these lessons have {', '.join(sorted(names))}"
        raise WmlibError(f"cannot set the parameter {', '.join(map(repr, sorted(unknown)))}: {choices}")
    return {
        target: {name: _typed(name, value, type(own[name])) for name, value in (preset | given).items() if name in own}
        for target, own in known.items()
    }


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


def _execute(notebook: NotebookNode, parameters: dict[str, Any], target: Path) -> None:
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
    _write(executed, target)


def _tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def _read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        defaults(notebook)
    except (ValueError, SyntaxError, AttributeError, nbformat.ValidationError) as error:
        raise WmlibError(f"{path}: not a notebook whose parameters cell holds only lines of NAME = LITERAL") from error
    return notebook


def _write(notebook: NotebookNode, path: Path) -> None:
    with files.atomic(path) as temporary:
        nbformat.write(notebook, temporary)


if __name__ == "__main__":
    try:
        refresh(sys.argv[1:])
    except WmlibError as failure:
        sys.exit(f"Error: {failure}")
