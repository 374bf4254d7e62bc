"""Build the book: run the chapters that changed, stage them as pages, and call Jupyter Book."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

import morpho_utils
from morpho_utils import cache
from morpho_utils.data.manifest import entries
from morpho_utils.errors import DataUnavailable, MorphoError
from morpho_utils.paths import BOOK, SOURCE
from morpho_utils.publish import lessons
from morpho_utils.publish.execute import Progress, run_if_changed
from morpho_utils.publish.folders import UNFINISHED, writing_to


@dataclass
class Page:
    """One entry of `book/runs.yaml`. With a `title` it is a report, else its code is shown."""

    name: str
    notebook: str
    title: str = ""
    intro: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    own: bool = False
    summary: dict[str, Any] | None = None
    missing: str = ""

    @property
    def cohorts(self) -> list[str]:
        """The cohorts of the manifest that this page reads."""
        return [v for v in (*self.parameters.values(), *self.needs) if v in entries()]


def planned_pages(cohort: str = "", reference: str = "") -> list[Page]:
    """Read which notebook runs with which parameters, with the reader's own pages if asked for."""
    plan = yaml.safe_load((BOOK / "runs.yaml").read_text(encoding="utf-8"))
    pages = [Page(name, **spec) for name, spec in plan["pages"].items()]
    for name, spec in plan["own cohort"].items() if cohort else ():
        page = Page(name, **spec, own=True)
        page.parameters["cohort"] = cohort
        if reference and "reference" in page.parameters:
            page.parameters["reference"] = reference
        pages.insert(-1, page)
    return pages


def _fetch(pages: list[Page]) -> None:
    """Download each open cohort once, and mark the pages whose data cannot be had."""
    from morpho_utils.data.download import fetch

    for name in sorted({name for page in pages for name in page.cohorts}):
        try:
            fetch(name)
        except DataUnavailable:
            for page in pages:
                if name in page.cohorts:
                    page.missing = f"{page.missing} {name}".strip()


def _run(page: Page, runs: Path, progress: Progress) -> None:
    parameters = {k: str(runs) if k == "runs" else v for k, v in page.parameters.items()}
    try:
        if not page.missing:
            page.summary = run_if_changed(
                page.notebook,
                parameters,
                runs / page.name,
                shareable=page.own or "runs" in parameters,  # which is a local path
                progress=lambda line: progress(f"{page.name:<26}{line}"),
            )
    except MorphoError as error:
        if not page.own:
            raise MorphoError(f"The page {page.name} failed. {error}") from None
        progress(f"{page.name}: left out. {error}")
    if page.summary is None:
        shutil.rmtree(runs / page.name, ignore_errors=True)


def _run_all(pages: list[Page], runs: Path, n_jobs: int, progress: Progress) -> list[str]:
    """Bring every page and lesson up to date, and give the lessons' fingerprints."""
    with ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(lambda page: _run(page, runs, progress), pages[:-1]))
        taught = list(pool.map(lambda name: lessons.solved(name, runs, progress), lessons.names()))
    _run(pages[-1], runs, progress)  # which gathers the others' results
    return [lesson.metadata["fingerprint"] for lesson in taught]


def _digest(pages: list[Page], taught: list[str]) -> str:
    """Hash everything that the book's pages are made from."""
    sources = [SOURCE / "_config.yml", *BOOK.rglob("*"), *SOURCE.glob("benchmarks/results.json")]
    sources += lessons.FOLDER.glob("diagrams/*")
    state = (pages, taught, [path.read_bytes() for path in sorted(sources) if path.is_file()])
    return hashlib.sha256(repr((state, cache.code_digest())).encode()).hexdigest()


def _lay_out(pages: list[Page], out: Path, commands: Sequence[dict]) -> None:
    """Replace `out/html`, once Jupyter Book has succeeded."""
    from morpho_utils.publish.staging import stage_book

    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    with tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=out) as stage:
        stage_book(pages, out / "runs", Path(stage), commands)
        done = subprocess.run([*command, stage, "-W", "--keep-going", "-q"], capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace")[-4000:]
            raise MorphoError(f"Jupyter Book failed:\n{said}")
        shutil.rmtree(out / "html", ignore_errors=True)
        Path(stage, "_build", "html").replace(out / "html")


def build_book(
    out: Path,
    *,
    cohort: str = "",
    reference: str = "",
    commands: Sequence[dict] = (),
    n_jobs: int = 2,
    progress: Progress = print,
) -> Path:
    """Build the book into `out/html`, keeping each run's folder in `out/runs`.

    With `cohort`, the book gains pages for it, which hold aggregates only. `commands` describes
    the command line, for its page.
    """
    out, pages = out.resolve(), planned_pages(cohort, reference)
    runs, html, stamp = out / "runs", out / "html", out / ".morpho-book"
    with writing_to(out):
        if not stamp.exists() and (html.exists() or runs.exists()):
            raise MorphoError(
                f"{out} has html or runs that Morpho did not make. Choose another --out."
            )
        for name in filter(None, (cohort, reference)) if cohort else ():
            morpho_utils.load_cohort(name)  # so that a mistake stops the build before it starts
        runs.mkdir(exist_ok=True)
        stamp.touch()
        for page in planned_pages("any"):
            if page.own and not cohort:
                shutil.rmtree(runs / page.name, ignore_errors=True)
        _fetch(pages)
        digest = _digest(pages, _run_all(pages, runs, n_jobs, progress))
        if stamp.read_text(encoding="utf-8") != digest or not (html / "index.html").exists():
            progress("Laying out the pages")
            _lay_out(pages, out, commands)
            stamp.write_text(digest, encoding="utf-8")

    if missing := [page for page in pages if page.missing]:
        names = " ".join(sorted({name for page in missing for name in page.missing.split()}))
        progress(
            f"These real-data pages are missing: {', '.join(page.name for page in missing)}.\n"
            f"To get them, run `morpho data fetch {names}` with a network and without "
            "MORPHO_OFFLINE, then build again."
        )
    return html / "index.html"
