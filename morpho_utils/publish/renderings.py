"""One source, three renderings: what a cell's tags mean.

`lesson`    teaches, and is neither run nor shown in a report. No result depends on it.
`plot`      draws or words a result. The book folds its code away.
`exercise`  a question, followed by its `solution` and its `check`. All three are for lessons only.

A Markdown cell with `report="Heading"` in its metadata starts a section of the report.
"""

import ast
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from morpho_utils.publish.pages import facts
from morpho_utils.publish.parameters import notebook_path

TEACHING = {"lesson", "exercise", "solution", "check"}
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def tags(cell: Any) -> set[str]:
    """Give a cell's tags."""
    return set(cell.metadata.get("tags", []))


def lesson(name: str) -> NotebookNode:
    """Read a notebook whole."""
    notebook = jupytext.read(notebook_path(name))
    notebook.metadata = NotebookNode(kernelspec=NotebookNode(KERNEL))
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # random IDs would make every build differ
    return notebook


def analysis(name: str) -> NotebookNode:
    """Read a notebook without the cells that only teach."""
    notebook = lesson(name)
    notebook.cells = [cell for cell in notebook.cells if not tags(cell) & TEACHING]
    return notebook


def title(notebook: NotebookNode) -> str:
    """Give the first heading."""
    return str(notebook.cells[0].source.splitlines()[0].lstrip("# "))


def blank(solution: str, check: str) -> str:
    """Make a student's cell: the names that the solution sets and the check reads."""

    def names(source: str, use: type) -> list[str]:
        nodes = ast.walk(ast.parse(source))
        return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, use)]

    answers = dict.fromkeys(n for n in names(solution, ast.Store) if n in names(check, ast.Load))
    return "\n".join(["# Write your answer here.", *(f"{name} = ..." for name in answers)])


def student_copy(notebook: NotebookNode) -> NotebookNode:
    """Replace each solution with a blank."""
    copy, cells = deepcopy(notebook), []
    for number, cell in enumerate(copy.cells):
        if "solution" not in tags(cell):
            cells.append(cell)
        elif cell.cell_type == "code":
            check = next(later for later in copy.cells[number:] if "check" in tags(later))
            source = blank(cell.source, check.source)
            cells.append(new_code_cell(source, id=cell.id, metadata={"tags": ["blank"]}))
    copy.cells = cells
    return copy


def keep_shareable(notebook: Any, parameters: Mapping[str, Any]) -> None:
    """Apply the allow-list: drop each output that `Run` did not mark, and the paths."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if facts(output).get("share")]
        if "injected-parameters" in tags(cell):
            cell.source = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
