"""Lay executed notebooks and prose out as the sources that Jupyter Book reads."""

import base64
import hashlib
import json
import shutil
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import nbformat
import pandas as pd
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from morpho_utils.data.manifest import entries
from morpho_utils.paths import BOOK, SOURCE
from morpho_utils.publish import lessons, renderings
from morpho_utils.publish import pages as html
from morpho_utils.publish.book import Page
from morpho_utils.publish.folders import read_results
from morpho_utils.publish.parameters import notebook_names, parameters_of

FOLDED = {"plot": "the plotting code", "key": "the answer key"}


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

    def render(self, outputs: list[Any], page: str = "") -> str:
        """Render outputs, and publish the tables of the run `page` that they mention."""

        def publish(table: str) -> str:
            if self.lists_real_people(page, table):
                return ""
            self.write(f"_static/{page}/{table}", (self.runs / page / table).read_bytes())
            return f"_static/{page}/{table}"

        def show(output: Any) -> str:
            table = html.facts(output).get("table")
            if table and self.lists_real_people(page, table):
                return html.markdown(f"The command above writes `{table}`.")
            return html.output_html(output, self.image)

        content = "\n".join(map(show, outputs)).strip()
        return html.link_tables(content, self.runs / page, publish) if page else content

    def lists_real_people(self, page: str, table: str) -> bool:
        """Say whether a table has real people's rows, which not every cohort lets us pass on."""
        kinds = read_results(self.runs / page)["provenance"]["cohorts"].values()
        columns = pd.read_csv(self.runs / page / table, nrows=0).columns
        return "subject" in columns and any(kind != "simulated" for kind in kinds)

    def figure(self, page: str, words: str) -> str:
        """Give the first figure of a run whose caption has these words, to repeat elsewhere."""
        outputs = (o for cell in self.executed(page).cells for o in cell.get("outputs", []))
        first = next(o for o in outputs if words in html.facts(o).get("caption", ""))
        return self.render([first], page)

    def table(self, page: str, name: str) -> pd.DataFrame:
        """Give one of a run's tables, indexed by its first column."""
        table = pd.read_csv(self.runs / page / "tables" / f"{name}.csv", index_col=0)
        return table.replace(r"^'(?=[=+@-])", "", regex=True)  # the guard against formulas

    def save(self, name: str, cells: list[Any]) -> None:
        metadata = {"kernelspec": renderings.KERNEL, "language_info": {"name": "python"}}
        self.write(
            f"{name}.ipynb", nbformat.v4.writes(new_notebook(cells=cells, metadata=metadata))
        )


def _as_outputs(content: str) -> list[Any]:
    return [new_output("display_data", {"text/html": content})] if content else []


def _download(text: str, name: str, notebook: bytes) -> str:
    """Put a notebook inside its link: on a page opened from disk, a file is shown and not saved."""
    address = f"data:application/x-ipynb+json;base64,{base64.b64encode(notebook).decode()}"
    return f'<a download="{name}" href="{address}">{text}</a>'


def _fold(cell: Any) -> None:
    for tag in renderings.tags(cell) & FOLDED.keys():
        what = FOLDED[tag]
        prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
        cell.metadata.update(tags=["hide-input"], mystnb=prompts)


def _analysis(stage: _Stage, page: Page) -> None:
    cells = []
    for cell in stage.executed(page.name).cells:
        if "injected-parameters" in renderings.tags(cell):
            continue
        if cell.cell_type == "code":
            shown = [o for o in cell.outputs if html.facts(o).get("role") != "methods"]
            cell.outputs = _as_outputs(stage.render(shown, page.name))
            _fold(cell)
            if "run.finish(" in cell.source and not cell.outputs:
                continue
        cells.append(cell)
    source = nbformat.v4.writes(renderings.analysis(page.notebook)).encode()
    link = _download("Download this analysis", f"{page.notebook}.ipynb", source)
    offer = f"{link}. It needs [Morpho installed](install)."
    stage.save(page.name, [cells[0], new_markdown_cell(offer), *cells[1:]])


def _lesson_outputs(stage: _Stage, cell: Any) -> str:
    """Render a cell's outputs. Unlike an analysis, a lesson prints its results."""
    printed = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
    content = (f"<pre>{escape(printed)}</pre>" if printed else "") + stage.render(cell.outputs)
    return f'<div class="lesson-output">{content}</div>' if content else ""


def _lesson(stage: _Stage, name: str) -> None:
    cells, solution = [], ""
    for cell in lessons.solved(name, stage.runs).cells:
        tags = renderings.tags(cell)
        if "check" in tags:
            continue
        if "solution" in tags and cell.cell_type == "code":  # shown with the reason that follows
            result = _lesson_outputs(stage, cell)
            solution = f"```python\n{cell.source}\n```\n```{{raw}} html\n{result}\n```"
            continue
        if "solution" in tags:
            cell.source = f":::{{dropdown}} Solution\n{solution}\n{cell.source}\n:::"
        elif "exercise" in tags:
            cell.source = f":::{{div}} lesson-exercise\n{cell.source}\n:::"
        elif "quiz" in tags:
            cell.source = lessons.quiz_html(cell)
        elif cell.cell_type == "code":
            cell.outputs = _as_outputs(_lesson_outputs(stage, cell))
            _fold(cell)
        cells.append(cell)
    copies = stage.folder / "downloads"
    file = lessons.write_copies(name, lessons.read(name), copies)
    blank, solved = ((copies / kind / file).read_bytes() for kind in ("student", "solutions"))
    offer = (
        f"To work the exercises, [install Morpho](install) and download this lesson "
        f"{_download('with blanks and self-checks', file, blank)} or "
        f"{_download('with solutions', file, solved)}."
    )
    stage.save(name, [cells[0], new_markdown_cell(offer), *cells[1:]])


def _command(page: Page) -> str:
    settings = "".join(f" \\\n  -p {name} {value}" for name, value in page.parameters.items())
    return f"```bash\nmorpho run {page.notebook}{settings} \\\n  --out results\n```"


def _quoted(stage: _Stage, page: Page) -> list[Any]:
    """Print the results of a page that the scorecard quotes, each under the anchor of its link."""
    card = stage.table("replication", "scorecard")
    rows = [
        f'| <span id="{row.result}"></span>{row.claim} | {row.ours} | '
        f"{page.summary['results'][row.result]['people']:,} |"
        for row in card[(card["page"] == page.name) & card["ours"].notna()].itertuples()
        if page.summary
    ]
    heading = "## Numbers on the scorecard\n\nThe [scorecard](replication) quotes these results."
    header = "| For the claim | Value (95% interval) | People |\n|---|---|---|"
    return [new_markdown_cell("\n".join([heading, "", header, *rows]))] if rows else []


def _report(stage: _Stage, page: Page) -> None:
    opening = f"# {page.title}\n\n{page.intro}\n\n{'' if page.own else _command(page)}"
    cells = [new_markdown_cell(opening)]
    assert page.summary is not None
    for heading, outputs in html.report_sections(stage.executed(page.name)):
        content = stage.render(outputs, page.name) + (
            "" if heading else html.results_table(page.summary)
        )
        cells += [new_markdown_cell(f"## {heading}")] if heading else []
        cells.append(  # with no source at all, the cell would be skipped
            new_code_cell(
                "# results", outputs=_as_outputs(content), metadata={"tags": ["remove-input"]}
            )
        )
    stage.save(page.name, [*cells, *_quoted(stage, page)])


def _absent(page: Page) -> str:
    reason = (
        f"It needs real data that were not available when the book was built. Run "
        f"`morpho data fetch {page.missing}` with a network, then `morpho build` again."
        if page.missing
        else "The cohort does not support this analysis. The build's output gives the reason."
    )
    return f"# {page.title}\n\n:::{{warning}}\n**This page is missing.** {reason}\n:::\n"


def _references() -> list[str]:
    """Gather the notebooks' references, once each, with the three papers first."""
    by_doi = {}
    analyses = map(renderings.analysis, notebook_names())
    for notebook in (*analyses, *map(lessons.read, lessons.names())):
        for cell in notebook.cells:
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
            (_report if page.title else _analysis)(stage, page)
    for name in lessons.names():
        _lesson(stage, name)
    for diagram in lessons.FOLDER.glob("diagrams/*.svg"):
        stage.write(f"diagrams/{diagram.name}", diagram.read_bytes())

    contents = yaml.safe_load((BOOK / "_toc.yml").read_text(encoding="utf-8"))
    if own := [{"file": page.name} for page in pages if page.own]:
        contents["parts"].insert(0, {"caption": "Your cohort", "chapters": own})
    stage.write("_toc.yml", yaml.safe_dump(contents))

    facts = {
        "runs": {page.name: page.summary for page in pages if page.summary},
        "missing": [page for page in pages if page.missing],
        "figure": stage.figure,
        "table": stage.table,
        "cohorts": entries(),
        "parameters": {name: parameters_of(name) for name in notebook_names()},
        "commands": commands,
        "references": _references(),
        "benchmarks": json.loads((SOURCE / "benchmarks" / "results.json").read_bytes()),
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(BOOK), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    for path in BOOK.glob("*.jinja"):
        stage.write(path.stem, templates.get_template(path.name).render(facts))
