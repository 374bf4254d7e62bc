"""Read and run the lessons, and make the copies that students open. Tags say what a cell is.

`quiz`      Markdown: a question, then options written `- [ ] Answer | Feedback`, one with `[x]`.
`exercise`  Markdown, followed by its `solution` (code, then Markdown that says why) and `check`.
`key`       Code that works out answers for later checks. It is folded, like `plot`.
"""

import base64
import hashlib
import re
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from morpho_utils import cache
from morpho_utils.errors import MorphoError
from morpho_utils.paths import BOOK, MANIFEST, NOTEBOOKS
from morpho_utils.publish import renderings
from morpho_utils.publish.pages import markdown
from morpho_utils.publish.renderings import tags

FOLDER = NOTEBOOKS / "lessons"
FOLDED = {"plot": "Run to draw", "check": "Run to check your answer", "key": "Run, but do not read"}


def names() -> list[str]:
    """List the lessons in the order in which they are taught."""
    return list(yaml.safe_load((BOOK / "runs.yaml").read_text(encoding="utf-8"))["lessons"])


def read(name: str) -> NotebookNode:
    """Read a lesson's source."""
    return renderings.read(FOLDER / f"{name}.py")


def run(notebook: NotebookNode) -> NotebookNode:
    """Execute a lesson. Its tables are so small that more threads would only wait."""
    from morpho_utils.publish.kernel import execute

    return execute(notebook, {}, {"OMP_NUM_THREADS": "1"}, lambda line: None)


def solved(name: str, runs: Path, progress: Callable[[str], object] = len) -> NotebookNode:
    """Give a lesson with its outputs, running it only if `runs` holds none from the same code."""
    sources = (FOLDER / f"{name}.py").read_bytes(), MANIFEST.read_bytes(), cache.code_digest()
    fingerprint = hashlib.sha256(repr((sources, cache.versions())).encode()).hexdigest()
    path = runs / "lessons" / f"{name}.ipynb"
    if path.exists():
        notebook = nbformat.v4.reads(path.read_text(encoding="utf-8"))
        if notebook.metadata.get("fingerprint") == fingerprint:
            return notebook
    try:
        notebook = run(read(name))
    except MorphoError as error:
        raise MorphoError(f"The lesson {name} failed. {error}") from None
    notebook.metadata["fingerprint"] = fingerprint
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(nbformat.v4.writes(notebook), encoding="utf-8")
    unfinished.replace(path)
    progress(f"{name:<26}ready")
    return notebook


def quiz_html(cell: NotebookNode) -> str:
    """Make each option open onto its feedback. This needs no script, so it works in Jupyter too."""
    question, *options = re.split(r"\n- (?=\[[ x]\] )", cell.source)
    parts = [f"<p><b>Question.</b> {markdown(question.strip(), inline=True)}</p>"]
    for option in options:
        texts = " ".join(option[4:].split()).split(" | ")
        answer, feedback = (markdown(text, inline=True) for text in texts)
        kind = "right" if option.startswith("[x]") else "wrong"
        verdict = "Correct." if kind == "right" else "Not quite."
        parts.append(
            f'<details class="{kind}" name="{cell.id}"><summary>{answer}</summary>'
            f"<p><b>{verdict}</b> {feedback}</p></details>"
        )
    return f'<div class="lesson-quiz">{"".join(parts)}</div>'


def _embedded(diagram: re.Match) -> str:
    content = base64.b64encode((FOLDER / diagram[1]).read_bytes()).decode()
    return f"](data:image/svg+xml;base64,{content})"


def portable(notebook: NotebookNode) -> NotebookNode:
    """Make a copy that stands alone in Jupyter: diagrams inside, and no links into the book."""
    copy = deepcopy(notebook)
    for cell in copy.cells:
        if "quiz" in tags(cell):
            cell.source = quiz_html(cell)
        elif cell.cell_type == "markdown":
            text = re.sub(r"\{term\}`([^`<]+?)(?:\s<[^`]+>)?`", r"*\1*", cell.source)
            text = re.sub(r"\[([^\]]+)\]\(\w+\)", r"\1", text)
            cell.source = re.sub(r"\]\((diagrams/\w+\.svg)\)", _embedded, text)
        for tag in tags(cell) & FOLDED.keys():  # Jupyter still shows a folded cell's first line
            cell.source = f"# {FOLDED[tag]}\n{cell.source}"
            cell.metadata["jupyter"] = {"source_hidden": True}
    return copy


def student_copy(notebook: NotebookNode) -> NotebookNode:
    """Make a `portable` copy in which each solution is a blank for the name that is checked."""
    copy, cells = portable(notebook), []
    for number, cell in enumerate(copy.cells):
        if "solution" not in tags(cell):
            cells.append(cell)
        elif cell.cell_type == "code":
            check = next(later for later in copy.cells[number:] if "check" in tags(later))
            (answer,) = re.findall(r"^check\(\s*(\w+)", check.source, re.MULTILINE)
            source = f"# Write your answer here, then run the folded cell below.\n{answer} = ..."
            cells.append(new_code_cell(source, id=cell.id, metadata={"tags": ["blank"]}))
    copy.cells = cells
    return copy


def write_copies(name: str, with_solutions: NotebookNode, folder: Path) -> str:
    """Write a lesson into `student/` and `solutions/`, and give the name of both files."""
    file = f"{names().index(name) + 1:02}_{name}.ipynb"
    copies = {"student": student_copy(read(name)), "solutions": portable(with_solutions)}
    for kind, copy in copies.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        (folder / kind / file).write_text(nbformat.v4.writes(copy), encoding="utf-8")
    return file
