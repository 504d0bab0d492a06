"""For whoever edits a lesson: `python -m wmlib.refresh [LESSON...]` renews the outputs saved in its notebook."""

import sys
import tempfile
from collections.abc import Iterable

from nbformat import NotebookNode

from wmlib import notebooks, pipeline
from wmlib.errors import WmlibError


def refresh(lessons: Iterable[str] = ()) -> None:
    """Run each lesson alone and afresh, with its solutions, then save the outputs in its source notebook."""
    for path in pipeline.chosen(lessons):
        with tempfile.TemporaryDirectory() as scratch:
            (executed,) = pipeline.run([path.name], out=scratch, solutions=True)
            notebooks.write(_tidied(notebooks.read(executed)), path)


def _tidied(notebook: NotebookNode) -> NotebookNode:
    """Without all that belongs to one execution: injected cells, timings and widget state."""
    notebook.cells = [cell for cell in notebook.cells if not {"injected-parameters", "solution"} & notebooks.tags(cell)]
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": sorted(tags)} if (tags := notebooks.tags(cell)) else {}
    for number, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            counted.execution_count = number
        if "answer" in notebooks.tags(cell):  # the picture under the lesson's question
            picture = {kind: data for kind, data in cell.outputs[-1].data.items() if kind.startswith("image/")}
            notebook.cells[0].attachments = {"answer": picture}
    return notebook


if __name__ == "__main__":
    try:
        refresh(sys.argv[1:])
    except WmlibError as failure:
        sys.exit(f"Error: {failure}")
