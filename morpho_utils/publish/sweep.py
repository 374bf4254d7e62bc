"""Run a notebook over a grid of parameters, resuming where an earlier sweep stopped."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from morpho_utils.data.load import load_cohort
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError
from morpho_utils.publish import folders, privacy, stopping
from morpho_utils.publish.execute import Progress, run_if_changed
from morpho_utils.publish.parameters import check_parameters

MAX_RUNS = 1000
_OURS = ("run-", "comparison.csv", "gitignore", "DS_Store")


def _quiet(line: str) -> None:
    """Drop a run's own progress: a sweep reports one line for each."""


def _run_one(
    name: str, parameters: dict[str, Any], folder: Path, shareable: bool
) -> tuple[Path, dict[str, Any] | str]:
    try:
        stopping.check()
        summary = run_if_changed(name, parameters, folder, shareable=shareable, progress=_quiet)
        return folder, summary
    except MorphoError as error:
        return folder, str(error)
    except KeyboardInterrupt:  # the sweep stops once every run has cleared up
        if not stopping.requested.is_set():
            raise
        return folder, "It was stopped."


def sweep(
    name: str,
    parameters: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    out: Path,
    *,
    shareable: bool = False,
    n_jobs: int = 1,
    dask: str = "",
    progress: Progress = print,
) -> Path:
    """Run every combination into its own folder under `out`, and write `comparison.csv`.

    Work goes through joblib. With `dask`, the address of a scheduler, it goes to that cluster,
    whose workers need Morpho and must see the same files.
    """
    if not 0 < (n_runs := prod(map(len, grid.values()))) <= MAX_RUNS:
        raise MorphoError(
            f"A grid may have 1 to {MAX_RUNS:,} combinations, and this has {n_runs:,}."
        )
    runs = {}
    for values in product(*grid.values()):
        point = check_parameters(name, {**parameters, **dict(zip(grid, values, strict=True))})
        digest = hashlib.sha256(json.dumps(point, sort_keys=True).encode()).hexdigest()
        runs[out.resolve() / f"run-{digest[:10]}"] = point
    with folders.writing_to(out):
        _claim(out, {folders.foreseen_kind(point, shareable) for point in runs.values()})
        _check_inputs(runs.values())
        done = _run_all(name, runs, list(grid), shareable, n_jobs, dask, progress)
        finished = {folder: done[folder] for folder in runs if not isinstance(done[folder], str)}
        rows = [
            {key: _label(key, summary, runs[folder], grid) for key in grid}
            | {"result": result, **estimate, "folder": folder.name}
            for folder, summary in finished.items()
            for result, estimate in summary["results"].items()
        ]
        if finished:
            privacy.write_csv(pd.DataFrame(rows), out / "comparison.csv")
        if any(summary["provenance"]["private"] for summary in finished.values()):
            privacy.make_private(out)
    if len(finished) < len(runs):
        raise MorphoError(
            f"{len(runs) - len(finished)} of {len(runs)} runs failed; the others are kept."
        )
    return out / "comparison.csv"


def _check_inputs(points: Collection[Mapping[str, Any]]) -> None:
    """Read each cohort once, so that a mistake in one is reported once and before any run."""
    for key in ("cohort", "reference", "controls", "map"):
        for value in dict.fromkeys(point.get(key, "") for point in points):
            if value in ("", "none"):
                continue
            if key != "map" or value in entries():
                load_cohort(value)
            elif not Path(value).expanduser().exists():
                raise MorphoError(f"There is no saved map at {value}. Give a run's map.npz.")


def _label(
    key: str, summary: Mapping[str, Any], point: Mapping[str, Any], grid: Mapping[str, Sequence]
) -> Any:
    """Give a swept value as its run published it, or its place in the grid if that was withheld."""
    published = summary["provenance"]["parameters"][key]
    if published != privacy.WITHHELD_VALUE:
        return published
    return f"{key} {[str(value) for value in grid[key]].index(point[key]) + 1}"


def _claim(out: Path, coming: set[str | None]) -> None:
    """Refuse a folder that holds anything but a sweep of this kind, and clear unfinished runs."""
    if any(not path.name.lstrip(".").startswith(_OURS) for path in folders.contents(out)):
        raise MorphoError(
            f"{out} holds other files than a sweep's. Give --out a new or empty folder."
        )
    for folder in out.glob("run-*/"):
        with folders.writing_to(folder):
            if folders.contents(folder) and not (folder / "results.json").exists():
                raise MorphoError(f"{folder} holds part of a run. Remove it, then try again.")
    held = {folders.kind_of(run["provenance"]) for run in folders.gather_results(out).values()}
    if held:  # one private run makes a sweep private
        was = "private" if "private" in held else held.pop()
        folders.refuse_another_kind(out, was, "private" if "private" in coming else coming.pop())


def _run_all(
    name: str,
    runs: Mapping[Path, dict[str, Any]],
    swept: list[str],
    shareable: bool,
    n_jobs: int,
    dask: str,
    progress: Progress,
) -> dict[Path, Any]:
    """Give each folder's results, or the message with which its run failed."""
    done: dict[Path, Any] = {}
    with ExitStack() as stack:
        if dask:
            stack.enter_context(_dask_client(dask))
        stack.enter_context(joblib.parallel_config("dask" if dask else "threading"))
        parallel = joblib.Parallel(
            -1 if dask else n_jobs, return_as="generator_unordered", batch_size=1
        )
        tasks = (joblib.delayed(_run_one)(name, p, folder, shareable) for folder, p in runs.items())
        for folder, summary in parallel(tasks):
            if stopping.requested.is_set():
                continue
            state = "done"
            if isinstance(summary, str):
                state = "failed, as above." if summary in done.values() else f"failed. {summary}"
            done[folder] = summary
            progress(f"{len(done)} of {len(runs)}: {[runs[folder][key] for key in swept]} {state}")
    stopping.check()
    return done


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MorphoError('--dask needs the Dask extra: pip install ".[dask]".') from None
    return Client(address, timeout=15)
