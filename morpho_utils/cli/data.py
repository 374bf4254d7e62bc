"""`morpho data`: list, fetch, check and simulate cohorts."""

import io
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from morpho_utils.errors import DataUnavailable

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(help="List, fetch, check and simulate cohorts.", no_args_is_help=True)

FIRST = {
    "normative_scores": "Z-scores and centiles for each person",
    "compare_groups": "What differs between the groups",
}


def _say(text: object = "", style: str | None = None) -> None:
    """Print without markup, so that square brackets in a user's file stay text."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every letter
        sys.stdout.reconfigure(errors="replace")
    Console(markup=False, highlight=False, emoji=False).print(text, style=style)


def _printable(value: object) -> str:
    text = f"{value:,.7g}".replace("nan", "") if isinstance(value, float) else str(value)
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _table(headers: list[str], rows: list[list[object]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(_printable, row))
    return table


def _section(title: str, table: "pd.DataFrame", limit: int | None = None) -> None:
    _say(f"\n{title}", "bold")
    shown = table.iloc[:limit]
    _say(_table(list(shown), shown.to_numpy(object).tolist()) if len(table) else "None.")
    if len(shown) < len(table):
        _say(f"... and {len(table) - len(shown):,} more, which the cohort_check notebook lists.")


def _where_to_begin(cohort: str, verdicts: "pd.DataFrame") -> None:
    _say("\nWhere to begin", "bold")
    name = _printable(cohort)
    path = f'"{name}"' if sys.platform == "win32" else shlex.quote(name)
    possible = verdicts.loc[verdicts["supported"] == "yes", "notebook"].tolist()
    for notebook, gives in FIRST.items():
        if notebook in possible:
            command = f"morpho run {notebook} -p cohort {path} --out {notebook}"
            typer.echo(f"{gives}:\n  {command}")
    typer.echo("A page for one patient, from their FreeSurfer or FastSurfer folder:")
    typer.echo("  morpho person FOLDER --age 72 --sex F --out DIR")


@app.command("list")
def list_cohorts() -> None:
    """Show every cohort that can be asked for by name."""
    from morpho_utils.data.download import cache_folder, is_cached
    from morpho_utils.data.manifest import entries

    rows: list[list[object]] = []
    for name, entry in entries().items():
        state = "ready" if all(map(is_cached, entry.files)) else "not fetched"
        state = "apply for it" if entry.kind == "restricted" else state
        rows.append([name, entry.kind, state, entry.title])
    _say(_table(["name", "kind", "state", "what it is"], rows))
    _say(f"\nDownloads are kept in {cache_folder()} (set MORPHO_DATA to change that).")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(help="By default, every open cohort.")
    ] = None,
) -> None:
    """Download open cohorts, so that they work without a network."""
    from morpho_utils.data import download
    from morpho_utils.data.manifest import entries

    failures = []
    for name in names or [name for name, entry in entries().items() if entry.kind == "open"]:
        try:
            download.fetch(name)
            _say(f"{name} is ready. Terms: {entries()[name].terms}")
        except DataUnavailable as error:
            failures.append(str(error))
    if failures:
        raise DataUnavailable("\n".join(failures))


@app.command()
def check(
    cohort: Annotated[str, typer.Argument(help="A file, a folder, a YAML file or a name.")],
    qc: Annotated[
        str | None, typer.Option(help="drop-failed (the default), pass-only or keep-all.")
    ] = None,
    atlas: Annotated[
        str | None, typer.Option(help="Desikan (the default) or DKT, where there are both.")
    ] = None,
    write: Annotated[
        Path | None, typer.Option(help="Draft a YAML file that describes the tables, to correct.")
    ] = None,
) -> None:
    """Show what Morpho reads from your files, what it leaves out, and what it can run."""
    from morpho_utils.data import checks
    from morpho_utils.data.load import load_cohort
    from morpho_utils.studies.support import supported_notebooks

    if write:
        from morpho_utils.data.readers.draft import write_draft

        write_draft(Path(cohort).expanduser(), write)
        _say(f"Wrote {write}. Correct it, then run: morpho data check {write}")
        return
    data = load_cohort(cohort, qc=qc, atlas=atlas)  # type: ignore[arg-type]
    _section(f"What was read: {data.name} ({data.kind})", checks.overview(data))
    for note in data.notes:
        _say(f"- {_printable(note)}")
    _section("Table 1: count (share) or mean (SD)", checks.table_one(data))

    followed = checks.follow_up(data).pivot(index="diagnosis", columns="year", values="people")
    followed = (
        followed.filter([*data.stages, checks.UNDIAGNOSED], axis=0)
        .filter([1, 2, 3, 5, 10])
        .add_suffix(" y")
    )
    if followed.size:
        _section("People followed for at least", followed.reset_index())
    missing = checks.missingness(data).pivot(
        index="measurement", columns="diagnosis", values="missing"
    )
    missing = missing[missing.any(axis="columns")]
    missing = missing.loc[missing.mean(axis="columns").sort_values(ascending=False).index]
    _section("Missing values", missing.map("{:.0%}".format).reset_index(), 12)
    _section("Rows left out", checks.exclusions(data))
    _section("Mixed methods", checks.mixtures(data))
    _section("Values to look at (none is removed)", checks.suspect_values(data).round(3), 10)
    verdicts = supported_notebooks(data)
    _section("Notebooks", verdicts)
    _where_to_begin(cohort, verdicts)
    if qc or atlas:
        _say("A run takes `qc` and `atlas` from a YAML file that describes the cohort.")


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="Where to write adni/, freesurfer/ and nomis/.")],
    people: Annotated[int, typer.Option(min=1, max=10_000, help="How many to invent.")] = 300,
) -> None:
    """Write a simulated cohort in the ADNI, FreeSurfer and NOMIS formats."""
    from morpho_utils.data import simulate as simulator
    from morpho_utils.data.simulate.export import export

    cohort = simulator.simulate("simulated", n_people=people)
    folders = export(cohort, out)
    _say(f"Wrote {cohort.n_people:,} simulated people and {len(cohort.table):,} visits. Try:")
    for folder in folders:
        typer.echo(f"  morpho data check {folder}")
