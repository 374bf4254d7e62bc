"""Run a notebook into a folder, and put its results in place only once all went well."""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from morpho_utils import cache
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError
from morpho_utils.paths import MANIFEST
from morpho_utils.publish.parameters import PATH_PARAMETERS, check_parameters, notebook_path

Progress = Callable[[str], None]


def read_results(folder: Path) -> dict[str, Any]:
    """Read a run's `results.json`."""
    return dict(json.loads((folder / "results.json").read_text(encoding="utf-8")))


def gather_results(runs: Path) -> dict[str, Any]:
    """Read the results of every run in a folder, apart from the scorecard that is made of them."""
    found = {p.parent.name: read_results(p.parent) for p in sorted(runs.glob("[!.]*/results.json"))}
    return {name: run for name, run in found.items() if name != "replication"}


def _earlier_files(out: Path, name: str) -> list[Path]:
    """List what an earlier run of this notebook left in `out`, and refuse any other content."""
    if not out.exists() or out.is_dir() and not any(out.iterdir()):
        return []
    try:
        provenance = read_results(out)["provenance"]
        notebook, files = provenance["notebook"], [out / file for file in provenance["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        raise MorphoError(
            f"{out} exists and is not the folder of an earlier run. Give --out a new or empty one."
        ) from None
    if notebook != name:
        raise MorphoError(f"{out} holds the results of {notebook}. Give --out another folder.")
    return [file for file in files if file.resolve().is_relative_to(out.resolve())]


def _put_in_place(staging: Path, out: Path, earlier: list[Path], private: bool) -> None:
    """Replace an earlier run's files, and leave whatever else the user keeps there."""
    out.mkdir(exist_ok=True)
    if private:
        out.chmod(0o700)
    new = sorted((p for p in staging.rglob("*") if p.is_file()), key=lambda p: p.suffix == ".json")
    for path in new:
        target = out / path.relative_to(staging)
        target.parent.mkdir(0o700 if private else 0o777, exist_ok=True)
        path.replace(target)
    for path in set(earlier) - {out / path.relative_to(staging) for path in new}:
        path.unlink(missing_ok=True)


def run_notebook(
    name: str,
    parameters: Mapping[str, Any],
    out: Path,
    *,
    lesson: bool = False,
    shareable: bool = False,
    fingerprint: str = "",
    progress: Progress = print,
) -> dict[str, Any]:
    """Run a notebook into the folder `out`, and return the content of its `results.json`.

    Parameters
    ----------
    lesson : bool
        Also run the cells that only teach.
    shareable : bool
        Keep aggregates only.
    fingerprint : str
        Recorded for `run_if_changed`.
    """
    parameters = check_parameters(name, parameters)
    earlier = _earlier_files(out, name)
    if shareable and earlier and read_results(out)["provenance"]["private"]:
        raise MorphoError(f"{out} holds a private run. Give the shareable one another folder.")

    import nbformat

    from morpho_utils.publish import pages, renderings
    from morpho_utils.publish.kernel import execute

    notebook = renderings.lesson(name) if lesson else renderings.analysis(name)
    out, started = out.resolve(), time.monotonic()
    out.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    try:
        environment = {"MORPHO_OUT": str(staging), "MORPHO_SHAREABLE": str(int(shareable))}
        executed = execute(notebook, parameters, environment, progress)
        summary = read_results(staging)
        provenance = summary["provenance"]
        if shareable:
            renderings.keep_shareable(executed, provenance["parameters"])
        (staging / "notebook.ipynb").write_text(nbformat.v4.writes(executed), encoding="utf-8")
        has_people = (staging / "people").exists()
        page = pages.report(executed, renderings.title(executed), summary, has_people=has_people)
        (staging / "report.html").write_text(page, encoding="utf-8")
        written = sorted(path for path in staging.rglob("*") if path.is_file())
        provenance["fingerprint"] = fingerprint
        provenance["seconds"] = round(time.monotonic() - started, 1)
        provenance["files"] = [path.relative_to(staging).as_posix() for path in written]
        (staging / "results.json").write_text(json.dumps(summary, indent=2), encoding="utf-8")
        for path in written if provenance["private"] else []:
            path.chmod(0o600)
        _put_in_place(staging, out, [path.resolve() for path in earlier], provenance["private"])
    finally:
        shutil.rmtree(staging)
        cache.trim()
    return summary


def _content_of(name: str, value: str) -> Any:
    """Hash what a path parameter points to. A cohort of the manifest is pinned there already."""
    path = Path(value).expanduser()
    if value in entries() or not value or not path.exists():
        return value
    if name == "runs":
        return gather_results(path)
    itself = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
    if name == "map":
        return itself
    from morpho_utils.data.load import load_cohort

    return itself, sorted(load_cohort(path).hashes.items())


def run_if_changed(
    name: str, parameters: Mapping[str, Any], out: Path, *, progress: Progress, **options: bool
) -> dict[str, Any]:
    """Like `run_notebook`, unless `out` holds a whole run of the same code, data and parameters."""
    inputs = {k: _content_of(k, v) if k in PATH_PARAMETERS else v for k, v in parameters.items()}
    sources = notebook_path(name).read_bytes(), MANIFEST.read_bytes(), cache.code_digest()
    key = repr((sorted(inputs.items()), sorted(options.items()), sources, cache.versions()))
    fingerprint = hashlib.sha256(key.encode()).hexdigest()
    if (earlier := _earlier_files(out, name)) and all(path.exists() for path in earlier):
        summary = read_results(out)
        if summary["provenance"].get("fingerprint") == fingerprint:
            return summary
    return run_notebook(
        name, parameters, out, fingerprint=fingerprint, progress=progress, **options
    )
