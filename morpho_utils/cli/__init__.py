"""The `morpho` command. Each subcommand imports what it needs, so that mistakes fail quickly."""

import logging
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from morpho_utils.cli.data import app as data
from morpho_utils.cli.person import person
from morpho_utils.errors import MorphoError
from morpho_utils.publish import stopping
from morpho_utils.publish.parameters import check_parameters, notebook_names, parameters_of

app = typer.Typer(
    help="Build the Morpho book, or run its notebooks on your own cohort.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(data, name="data")
app.command()(person)


def _say(text: str) -> None:
    print(text, flush=True)


def _settings(words: list[str], file: Path | None) -> tuple[dict[str, Any], dict[str, list]]:
    """Gather single values and grids from the YAML file, then from `-p` and `-g`."""
    given: Any = {}
    if file is not None:
        try:  # as text: each parameter knows its own type, and an ID such as 007 is no number
            given = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
        except yaml.YAMLError as error:
            raise MorphoError(f"{file.name} is not valid YAML. {error}") from None
        if not isinstance(given, dict) or any(isinstance(v, dict) for v in given.values()):
            raise MorphoError(f"{file.name} must hold lines such as `n_neighbors: 30`.")
    for start in range(0, len(words), 3):
        flag, *pair = words[start : start + 3]
        if flag not in ("-p", "-g") or len(pair) != 2 or pair[1] in ("-p", "-g"):
            came = " ".join(words[start : start + 3])
            raise MorphoError(f"Expected `-p NAME VALUE` or `-g NAME A,B,C`, not `{came}`.")
        given[pair[0]] = pair[1] if flag == "-p" else pair[1].split(",")
    grid = {name: values for name, values in given.items() if isinstance(values, list)}
    return {name: value for name, value in given.items() if name not in grid}, grid


def _commands() -> list[dict[str, Any]]:
    """Describe every command from its definition, for the book's page about them."""
    found, pending = [], [("morpho", typer.main.get_command(app))]
    while pending:
        name, command = pending.pop(0)
        if subcommands := getattr(command, "commands", {}):
            pending += [(f"{name} {word}", one) for word, one in subcommands.items()]
        else:
            found.append({"name": name, "help": command.help, "options": command.params})
    return found


def _describe(notebook: str) -> None:
    _say(f"Parameters of {notebook}. Set one with -p NAME VALUE.\n")
    for one in parameters_of(notebook).values():
        _say(f"  {one.name} = {one.default!r}\n      {one.meaning}")


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def run(
    context: typer.Context,
    notebook: Annotated[str, typer.Argument(help=", ".join(notebook_names()))] = "",
    out: Annotated[Path | None, typer.Option(help="A new folder, or an earlier run's.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--file", "-f", exists=True, dir_okay=False, help="YAML parameters; a list is a grid."
        ),
    ] = None,
    shareable: Annotated[bool, typer.Option("--shareable", help="Keep aggregates only.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Runs of a grid to do at once.")] = 1,
    dask: Annotated[str, typer.Option(help="A Dask scheduler to send a grid to.")] = "",
    show_help: Annotated[
        bool, typer.Option("--help", help="Show this, or a notebook's parameters.")
    ] = False,
) -> None:
    """Run a notebook. Set a parameter with `-p NAME VALUE`, or sweep it with `-g NAME A,B,C`."""
    if show_help or not notebook:
        return _describe(notebook) if notebook else _say(context.get_help())
    parameters, grid = _settings(context.args, file)
    check_parameters(notebook, parameters)
    if out is None:
        raise MorphoError("Say where the results go, with --out DIR.")
    if grid:
        from morpho_utils.publish.sweep import sweep

        options: dict[str, Any] = {"shareable": shareable, "n_jobs": jobs, "dask": dask}
        _say(f"Done: {sweep(notebook, parameters, grid, out, progress=_say, **options)}")
        return
    from morpho_utils.publish.execute import run_notebook

    run_notebook(notebook, parameters, out, shareable=shareable, progress=_say)
    _say(f"Done: {out / 'report.html'}")


@app.command()
def build(
    out: Annotated[Path, typer.Option(help="Where to build.")] = Path("_build"),
    cohort: Annotated[str, typer.Option(help="Add pages of aggregates for this cohort.")] = "",
    reference: Annotated[str, typer.Option(help="The healthy reference for those pages.")] = "",
    jobs: Annotated[int, typer.Option(min=1, help="Notebooks to run at once.")] = 2,
) -> None:
    """Run the chapters that changed, and build the book."""
    from morpho_utils.publish.book import build_book

    own = {"cohort": cohort, "reference": reference}
    index = build_book(out, **own, commands=_commands(), n_jobs=jobs, progress=_say)
    _say(f"Done: {index}")


@app.command()
def workshop(
    out: Annotated[Path, typer.Option(help="A new folder for the kit.")],
    wheels: Annotated[str, typer.Option(help="Add packages for linux, macos or windows.")] = "",
    python: Annotated[
        str, typer.Option(help="Their Python, such as 3.12. Default: this one.")
    ] = "",
    open_data: Annotated[bool, typer.Option("--open-data", help="Add the open cohorts.")] = False,
    build: Annotated[Path, typer.Option(help="An earlier build to reuse.")] = Path("_build"),
) -> None:
    """Make a kit for teaching in a room with no network."""
    from morpho_utils.publish.workshop import make_kit

    options: dict[str, Any] = {"platform": wheels, "python": python, "open_data": open_data}
    make_kit(out, build=build, commands=_commands(), progress=_say, **options)
    _say(f"Done: {out / 'README.md'}")


@app.command()
def check() -> None:
    """Check this installation, and do the compiling that a first run would wait for."""
    from morpho_utils.compiled import compile_everything
    from morpho_utils.publish.workshop import check_installation

    _say("Compiling UMAP. The first time, this takes a few minutes.")
    compile_everything()
    check_installation(_say)


@app.command()
def clear_cache() -> None:
    """Forget every remembered step. Downloaded cohorts stay."""
    from morpho_utils import cache

    cache.clear()
    _say("The cache is empty.")


def main() -> None:
    """Run the command, showing what a user can mend as a message and not a traceback."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # we word its errors ourselves
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stopping.request)
    try:
        app()
    except (MorphoError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        if stopping.requested.is_set():
            print("Stopped. Finished results are kept.", file=sys.stderr)
