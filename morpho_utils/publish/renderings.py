"""Read a notebook's source, and decide what of a run may be shown.

The book folds away the code of a cell tagged `plot`. A Markdown cell with `report="Heading"` in
its metadata starts a section of the report.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode

from morpho_utils.publish.pages import facts
from morpho_utils.publish.parameters import notebook_path

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def tags(cell: Any) -> set[str]:
    """Give a cell's tags."""
    return set(cell.metadata.get("tags", []))


def read(path: Path) -> NotebookNode:
    """Read a jupytext script as a notebook."""
    notebook = jupytext.read(path)
    notebook.metadata = NotebookNode(kernelspec=NotebookNode(KERNEL))
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # random IDs would make every build differ
    return notebook


def analysis(name: str) -> NotebookNode:
    """Read an analysis."""
    return read(notebook_path(name))


def title(notebook: NotebookNode) -> str:
    """Give the first heading."""
    return str(notebook.cells[0].source.splitlines()[0].lstrip("# "))


def keep_shareable(notebook: Any, parameters: Mapping[str, Any]) -> None:
    """Apply the allow-list: drop each output that `Run` did not mark, and the paths."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if facts(output).get("share")]
        if "injected-parameters" in tags(cell):
            cell.source = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
