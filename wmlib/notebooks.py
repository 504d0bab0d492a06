"""A lesson's file: reading and writing it, and the cells that have a meaning of their own."""

import ast
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from wmlib import files
from wmlib.errors import WmlibError


def tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        defaults(notebook)
    except (ValueError, SyntaxError, AttributeError, nbformat.ValidationError) as error:
        raise WmlibError(f"{path}: not a notebook whose parameters cell holds only lines of NAME = LITERAL") from error
    return notebook


def write(notebook: NotebookNode, path: Path) -> None:
    with files.atomic(path) as temporary:
        nbformat.write(notebook, temporary)


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    """The names and values in the parameters cell."""
    source = "\n".join(cell.source for cell in notebook.cells if "parameters" in tags(cell))
    return {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(source).body}  # type: ignore[attr-defined]


def solution_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code that is folded away under the exercises."""
    text = "\n".join(cell.source for cell in notebook.cells if "<details>" in cell.source)
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    return [nbformat.v4.new_code_cell(block, metadata={"tags": ["solution"]}) for block in blocks]
