"""A folder of results has one kind and one writer, and changes only when a run has succeeded."""

import errno
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from morpho_utils import cache
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError

LOCK, UNFINISHED = ".run.lock", ".run-"


def read_results(folder: Path) -> dict[str, Any]:
    """Read a run's `results.json`."""
    return dict(json.loads((folder / "results.json").read_text(encoding="utf-8")))


def gather_results(runs: Path) -> dict[str, Any]:
    """Read the results of every run in a folder, apart from the scorecard that is made of them."""
    found = {p.parent.name: read_results(p.parent) for p in sorted(runs.glob("[!.]*/results.json"))}
    return {name: run for name, run in found.items() if name != "replication"}


def contents(out: Path) -> list[Path]:
    """List what a folder holds, apart from the lock and unfinished runs."""
    return [p for p in out.glob("*") if p.name != LOCK and not p.name.startswith(UNFINISHED)]


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Be the only writer in a folder, and first remove what killed runs left there."""
    if out.exists() and not out.is_dir():
        raise MorphoError(f"{out} is a file. Give --out a new or empty folder.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise MorphoError(
            f"Another run is writing to {out}. Wait for it, or give --out another folder."
        ) from None
    try:
        for unfinished in out.glob(f"{UNFINISHED}*/"):
            shutil.rmtree(unfinished)
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise MorphoError(
            f"The disk is full. Make room for {out.resolve()} and for the cache, {cache.home()}, "
            "which `morpho clear-cache` empties. Earlier results are as they were."
        ) from None
    finally:
        with suppress(OSError):  # Windows cannot remove it yet, and does so on release
            (out / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):  # it goes only if nothing came of the run
                out.rmdir()


@contextmanager
def staging_in(out: Path) -> Iterator[Path]:
    """Give a run a hidden place to work, closed to others and to git, on the same disk as `out`."""
    with tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=out) as hidden:
        Path(hidden, ".gitignore").write_text("*\n", encoding="utf-8")
        yield Path(hidden, "results")


def kind_of(provenance: Mapping[str, Any]) -> str:
    """Say whether a finished run is shareable, private, or public because its data are."""
    if provenance["shareable"]:
        return "shareable"
    return "private" if provenance["private"] else "public"


def foreseen_kind(parameters: Mapping[str, Any], shareable: bool) -> str | None:
    """Give the kind that a run will have, or None where that rests on a saved map or other runs."""
    if shareable:
        return "shareable"
    named = ("", "none", *entries())
    if any(parameters.get(name, "") not in named for name in ("cohort", "reference", "controls")):
        return "private"
    return None if parameters.get("map", "") not in named or "runs" in parameters else "public"


def refuse_another_kind(out: Path, held: str, coming: str | None) -> None:
    """Keep kinds apart: git may already track a folder that was safe, and others may read it."""
    if coming != held and (coming is not None or held == "shareable"):
        raise MorphoError(
            f"{out} holds a {held} run, and this one is {coming or 'not shareable'}. "
            "Give --out another folder."
        )


def earlier_run(out: Path, name: str) -> dict[str, Any] | None:
    """Read the run of this notebook that `out` holds, and refuse any other content."""
    if not contents(out):
        return None
    try:
        summary = read_results(out)
        notebook, _ = summary["provenance"]["notebook"], summary["provenance"]["files"]
    except (OSError, ValueError, KeyError, TypeError):
        raise MorphoError(
            f"{out} exists and is not the folder of an earlier run. Give --out a new or empty one."
        ) from None
    if notebook != name:
        raise MorphoError(f"{out} holds the results of {notebook}. Give --out another folder.")
    return summary


def put_in_place(staging: Path, out: Path, earlier: list[str], *, private: bool) -> None:
    """Replace all of an earlier run's files or none, and leave whatever else the user keeps."""
    new = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
    new.sort(key=lambda name: name == "results.json")
    if own := [name for name in set(new) - set(earlier) if (out / name).exists()]:
        raise MorphoError(
            f"{out / own[0]} is not from the earlier run, and this one would replace it. "
            "Move it, or give --out another folder."
        )
    old = [out / name for name in earlier if (out / name).resolve().is_relative_to(out.resolve())]
    moves = [(path, staging.parent / f"old-{n}") for n, path in enumerate(old) if path.is_file()]
    moves += [(staging / name, out / name) for name in new]
    if private:
        out.chmod(0o700)
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(0o700 if private else 0o777, exist_ok=True)
            try:
                source.replace(target)
            except PermissionError:
                raise MorphoError(
                    f"{source if source in old else target} cannot be replaced. If it is open in "
                    "another program, close it and run again. Earlier results are as they were."
                ) from None
            undo.callback(target.replace, source)
        undo.pop_all()
