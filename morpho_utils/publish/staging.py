"""Lay executed notebooks and prose out as the sources that Jupyter Book reads."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import nbformat
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from morpho_utils.data.manifest import entries
from morpho_utils.paths import BOOK, SOURCE
from morpho_utils.publish import pages as html
from morpho_utils.publish import renderings
from morpho_utils.publish.book import Page
from morpho_utils.publish.parameters import notebook_names, parameters_of

FOLDED = {
    "plot": ("hide-input", "the plotting code"),
    "solution": ("hide-cell", "the solution"),
    "check": ("hide-cell", "the self-check"),
}


class _Stage:
    """The folder of sources. Every page is at its top, so all share one path to the images."""

    def __init__(self, folder: Path, runs: Path) -> None:
        self.folder, self.runs = folder, runs

    def write(self, name: str, content: str | bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def image(self, png: bytes) -> str:
        address = f"_static/figures/{hashlib.sha256(png).hexdigest()[:16]}.png"
        self.write(address, png)
        return address

    def executed(self, page: str) -> Any:
        return nbformat.v4.reads((self.runs / page / "notebook.ipynb").read_text(encoding="utf-8"))

    def render(self, outputs: list[Any]) -> str:
        return "\n".join(html.output_html(output, self.image) for output in outputs).strip()

    def figure(self, page: str, words: str) -> str:
        """Give the first figure of a run whose caption has these words, to repeat elsewhere."""
        outputs = (o for cell in self.executed(page).cells for o in cell.get("outputs", []))
        return self.render([next(o for o in outputs if words in html.facts(o).get("caption", ""))])

    def save(self, name: str, cells: list[Any]) -> None:
        metadata = {"kernelspec": renderings.KERNEL, "language_info": {"name": "python"}}
        self.write(
            f"{name}.ipynb", nbformat.v4.writes(new_notebook(cells=cells, metadata=metadata))
        )


def _as_outputs(content: str) -> list[Any]:
    return [new_output("display_data", {"text/html": content})] if content else []


def _lesson(stage: _Stage, page: Page) -> None:
    cells = []
    for cell in stage.executed(page.name).cells:
        if "injected-parameters" in renderings.tags(cell):
            continue
        if cell.cell_type == "markdown" and "solution" in renderings.tags(cell):
            cell.source = f":::{{dropdown}} Why\n{cell.source}\n:::"
        if cell.cell_type == "code":
            shown = [o for o in cell.outputs if html.facts(o).get("role") != "methods"]
            cell.outputs = _as_outputs(stage.render(shown))
            for tag in renderings.tags(cell) & FOLDED.keys():
                how, what = FOLDED[tag]
                prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
                cell.metadata.update(tags=[how], mystnb=prompts)
            if "run.finish(" in cell.source and not cell.outputs:
                continue
        cells.append(cell)
    whole = renderings.lesson(page.notebook)
    links = {f"{page.notebook}.ipynb": ("this lesson as a notebook", whole)}
    if any("solution" in renderings.tags(cell) for cell in whole.cells):
        links[f"{page.notebook}_student.ipynb"] = (
            "without solutions",
            renderings.student_copy(whole),
        )
    for file, (_, notebook) in links.items():
        stage.write(f"downloads/{file}", nbformat.v4.writes(notebook))
    offer = ", or ".join(f"{{download}}`{text} <downloads/{f}>`" for f, (text, _) in links.items())
    stage.save(page.name, [cells[0], new_markdown_cell(f"Download {offer}."), *cells[1:]])


def _command(page: Page) -> str:
    settings = "".join(f" \\\n  -p {name} {value}" for name, value in page.parameters.items())
    return f"```bash\nmorpho run {page.notebook}{settings} \\\n  --out results\n```"


def _report(stage: _Stage, page: Page) -> None:
    opening = f"# {page.title}\n\n{page.intro}\n\n{'' if page.own else _command(page)}"
    cells = [new_markdown_cell(opening)]
    assert page.summary is not None
    for heading, outputs in html.report_sections(stage.executed(page.name)):
        content = stage.render(outputs) + ("" if heading else html.results_table(page.summary))
        cells += [new_markdown_cell(f"## {heading}")] if heading else []
        cells.append(  # with no source at all, the cell would be skipped
            new_code_cell(
                "# results", outputs=_as_outputs(content), metadata={"tags": ["remove-input"]}
            )
        )
    stage.save(page.name, cells)


def _absent(page: Page) -> str:
    reason = (
        f"It needs real data that were not available when the book was built. Run "
        f"`morpho data fetch {page.missing}` with a network, then `morpho build` again."
        if page.missing
        else "The cohort does not support this analysis. The build's output gives the reason."
    )
    return f"# {page.title}\n\n:::{{warning}}\n**This page is missing.** {reason}\n:::\n"


def _references() -> list[str]:
    """Gather the lessons' references, once each, with the three papers first."""
    by_doi = {}
    for name in notebook_names():
        for cell in renderings.lesson(name).cells:
            for item in cell.source.partition("## References")[2].split("\n- ")[1:]:
                by_doi[item.rpartition("doi.org/")[2].strip().lower()] = " ".join(item.split())
    papers = ("Lamontagne-Caron", "Seo", "van der Haar")
    return sorted(by_doi.values(), key=lambda item: (not item.startswith(papers), item.lower()))


def stage_book(pages: list[Page], runs: Path, folder: Path, commands: Sequence[dict]) -> None:
    """Write every page, the table of contents and the configuration into `folder`.

    Prose files that end in `.jinja` are templates, so that their numbers come from the runs.
    """
    stage = _Stage(folder, runs)
    skipped = shutil.ignore_patterns("*.jinja", "*.yaml")
    shutil.copytree(BOOK, folder, dirs_exist_ok=True, ignore=skipped, copy_function=shutil.copyfile)
    shutil.copyfile(SOURCE / "_config.yml", folder / "_config.yml")
    stage.write("_static/morpho.js", html.scripts())
    stage.write("_static/morpho.css", (html.STATIC / "morpho.css").read_bytes())
    for page in pages:
        if page.summary is None:
            stage.write(f"{page.name}.md", _absent(page))
        else:
            (_report if page.title else _lesson)(stage, page)

    contents = yaml.safe_load((BOOK / "_toc.yml").read_text(encoding="utf-8"))
    if own := [{"file": page.name} for page in pages if page.own]:
        contents["parts"].insert(0, {"caption": "Your cohort", "chapters": own})
    stage.write("_toc.yml", yaml.safe_dump(contents))

    facts = {
        "runs": {page.name: page.summary for page in pages if page.summary},
        "missing": [page for page in pages if page.missing],
        "figure": stage.figure,
        "cohorts": entries(),
        "parameters": {name: parameters_of(name) for name in notebook_names()},
        "commands": commands,
        "references": _references(),
        "benchmarks": json.loads((SOURCE / "benchmarks" / "results.json").read_text()),
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(BOOK), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    for path in BOOK.glob("*.jinja"):
        stage.write(path.stem, templates.get_template(path.name).render(facts))
