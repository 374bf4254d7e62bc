"""Run a notebook into a folder, and put its results in place only once all went well."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from morpho_utils import cache
from morpho_utils.data.manifest import entries
from morpho_utils.paths import MANIFEST
from morpho_utils.publish import folders
from morpho_utils.publish.parameters import PATH_PARAMETERS, check_parameters, notebook_path

Progress = Callable[[str], None]


def run_notebook(
    name: str,
    parameters: Mapping[str, Any],
    out: Path,
    *,
    shareable: bool = False,
    fingerprint: str = "",
    progress: Progress = print,
) -> dict[str, Any]:
    """Run a notebook into the folder `out`, and return the content of its `results.json`.

    Parameters
    ----------
    shareable : bool
        Keep aggregates only.
    fingerprint : str
        Recorded for `run_if_changed`.
    """
    parameters = check_parameters(name, parameters)
    with folders.writing_to(out), folders.staging_in(out.resolve()) as staging:
        earlier = (folders.earlier_run(out, name) or {}).get("provenance")
        if earlier:
            coming = folders.foreseen_kind(parameters, shareable)
            folders.refuse_another_kind(out, folders.kind_of(earlier), coming)
        started = time.monotonic()
        summary = _run_into(staging, name, parameters, shareable, progress)
        provenance = summary["provenance"]
        if earlier:
            folders.refuse_another_kind(out, folders.kind_of(earlier), folders.kind_of(provenance))
        written = sorted(path for path in staging.rglob("*") if path.is_file())
        provenance["fingerprint"] = fingerprint
        provenance["seconds"] = round(time.monotonic() - started, 1)
        provenance["files"] = [path.relative_to(staging).as_posix() for path in written]
        (staging / "results.json").write_text(json.dumps(summary, indent=2), encoding="utf-8")
        for path in written if provenance["private"] else []:
            path.chmod(0o600)
        replaced = earlier["files"] if earlier else []
        folders.put_in_place(staging, out, replaced, private=provenance["private"])
    return summary


def _run_into(
    folder: Path,
    name: str,
    parameters: Mapping[str, Any],
    shareable: bool,
    progress: Progress,
) -> dict[str, Any]:
    """Execute a notebook, and add its executed copy and its report to what it wrote."""
    import nbformat

    from morpho_utils.publish import figures, pages, renderings
    from morpho_utils.publish.kernel import execute

    folder.mkdir()
    notebook = renderings.analysis(name)
    environment = {"MORPHO_OUT": str(folder), "MORPHO_SHAREABLE": str(int(shareable))}
    executed = execute(notebook, parameters, environment, progress)
    summary = folders.read_results(folder)
    if shareable:
        renderings.keep_shareable(executed, summary["provenance"]["parameters"])
    (folder / "notebook.ipynb").write_text(nbformat.v4.writes(executed), encoding="utf-8")
    figures.write_svgs(folder, summary["provenance"].get("figures", []))
    page = pages.report(executed, renderings.title(executed), summary, folder=folder)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return summary


def _content_of(name: str, value: str) -> Any:
    """Hash what a path parameter points to. A cohort of the manifest is pinned there already."""
    path = Path(value).expanduser()
    if value in entries() or not value or not path.exists():
        return value
    if name == "runs":
        return folders.gather_results(path)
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
    if summary := folders.earlier_run(out, name):
        whole = all((out / file).exists() for file in summary["provenance"]["files"])
        if whole and summary["provenance"].get("fingerprint") == fingerprint:
            return summary
    return run_notebook(
        name, parameters, out, fingerprint=fingerprint, progress=progress, **options
    )
