"""Time whole commands, as a user meets them: kernel start, imports, figures and Sphinx included."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import psutil

from morpho_utils.data.simulate import simulate

MORPHO = [sys.executable, "-c", "from morpho_utils.cli import main; main()"]
LATE_PARAMETER = {
    "nomis_reference_embedding": ("n_clusters", "6"),
    "adni_space_embedding": ("n_clusters", "6"),
    "lle_template": ("n_neighbors", "20"),
    "ehr_manifold_comparison": ("n_clusters", "3"),
}


def timed(command: list, cache: Path, **environment: str) -> dict[str, float]:
    """Run a command; give its time and the peak memory of all its processes together."""
    environment = dict(os.environ) | {"MORPHO_CACHE": str(cache)} | environment
    start, peak = perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            pass
        sleep(0.05 if perf_counter() - start < 20 else 0.3)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return {"seconds": round(perf_counter() - start, 2), "peak_mb": peak >> 20}


def best_of_three(measure: Callable[..., dict], *arguments: Any) -> dict:
    """Repeat a short run: a virtual machine can spend seconds on finding fresh memory."""
    return min((measure(*arguments) for _ in range(3)), key=lambda run: run["seconds"])


def _pair(name: str, against: str, baseline: dict, ours: dict) -> dict:
    theirs = {f"baseline_{key}": value for key, value in baseline.items()}
    return {"name": name, "baseline": against, **theirs, **ours}


def reruns(folder: Path) -> Iterator[dict]:
    """Run each notebook with an empty cache, then again with one late parameter changed."""
    for notebook, late in LATE_PARAMETER.items():
        run = [*MORPHO, "run", notebook, "--out", folder / notebook]
        first = timed(run, folder / "cache" / notebook)
        again = timed([*run, "-p", *late], folder / "cache" / notebook)
        yield _pair(f"Re-run of `{notebook}` with `{late[0]}` changed", "First run", first, again)


def lessons(folder: Path) -> Iterator[dict]:
    """Run each whole lesson with an empty cache, kernel start and still images included."""
    from morpho_utils.publish.lessons import names

    code = "import sys; from morpho_utils.publish.lessons import *; run(read(sys.argv[1]))"
    for name in names():
        yield {"name": name} | timed([sys.executable, "-c", code, name], folder / "cache" / name)


def rebuild(folder: Path) -> Iterator[dict]:
    """Build the book from nothing, then again."""
    build = [*MORPHO, "build", "--out", folder / "book"]
    yield _pair(
        "Rebuild of an unchanged book",
        "Full build",
        *(timed(build, folder / "cache") for _ in "12"),
    )


def first_result(folder: Path) -> Iterator[dict]:
    """Fit a map and place a cohort where numba has compiled nothing."""
    setup = "from benchmarks.atlas import *; d = data(False); "
    stock = (
        "import umap; umap.UMAP(20, min_dist=0, random_state=0).fit(d.fitted).transform(d.placed)"
    )
    ours = "from morpho_utils.compiled import *; compile_umap(); "
    ours += "UMAPMap().fit(d.fitted).transform(d.placed)"
    runs = [
        timed(
            [sys.executable, "-W", "ignore", "-c", setup + code],
            folder / "cache",
            NUMBA_CACHE_DIR=str(folder / side),
            XDG_CACHE_HOME=str(folder / side),
        )
        for side, code in (("stock", stock), ("ours", ours))
    ]
    yield _pair("First map in a new environment", "Stock UMAP", *runs)


def one_person(folder: Path) -> Iterator[dict]:
    """Place one person on a saved map, against a process that only imports the libraries."""
    timed(
        [*MORPHO, "run", "person_report", "-p", "subject", "1001", "--out", folder / "map"], folder
    )
    simulate("simulated", n_people=50).table.head(1).to_csv(folder / "one.csv", index=False)
    place = (
        "import sys; from morpho_utils import load_cohort, load_map; "
        "load_map(sys.argv[1]).place(load_cohort(sys.argv[2]))"
    )
    commands = [
        ["import pandas, sklearn.neighbors"],
        [place, folder / "map" / "map.npz", folder / "one.csv"],
    ]
    runs = (best_of_three(timed, [sys.executable, "-c", *code], folder) for code in commands)
    yield _pair("One person on a saved map", "Importing pandas and scikit-learn", *runs)


def person_pages(folder: Path) -> Iterator[dict]:
    """Make one patient's page from a FreeSurfer folder, and then a page each for a cohort."""
    scan = Path(__file__).parents[1] / "tests/data/cases/bids-other-sex/sub-01"
    person = [*MORPHO, "person", scan, "--age", "72", "--sex", "F", "--out", folder / "one"]
    runs = (
        best_of_three(timed, command, folder)
        for command in ([sys.executable, "-c", "import pandas, sklearn.neighbors"], person)
    )
    yield _pair("`morpho person`", "Importing pandas and scikit-learn", *runs)
    report = [*MORPHO, "run", "person_report", "--out"]
    timed([*report, folder / "map", "-p", "subject", "1001"], folder)
    one = timed([*report, folder / "first", "-p", "subject", "1001"], folder)
    yield _pair(
        "Pages for 2,400 people", "A page for one", one, timed([*report, folder / "all"], folder)
    )
