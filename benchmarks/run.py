"""Run the benchmarks, print them, and update `results.json`.

`python -m benchmarks.run [NAME ...]` runs some of them. `large` takes most of an hour, and runs
only by name. The stock baselines take half an hour, so stored ones are kept while the machine and
the libraries are the same. After a change to a workload's input, time its baseline again with
`--side baseline`. Use an otherwise idle Linux or macOS machine.
"""

import argparse
import json
import os
import platform
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks import (
    atlas,
    commands,
    ehr,
    lle,
    neighbors,
    norms,
    progression,
    readers,
    sizes,
    timing,
)
from morpho_utils.cache import versions

SIDES = {"baseline": "baseline_", "tuned": "tuned_", "ours": ""}  # and their prefixes
RESULTS = Path(__file__).with_name("results.json")

ATLAS = {"baseline": atlas.baseline, "tuned": atlas.tuned, "ours": atlas.ours}
NEIGHBORS = {"baseline": neighbors.baseline, "ours": neighbors.ours}
TSNE = {
    "baseline": partial(ehr.tsne, ehr.baseline_embeddings),
    "ours": partial(ehr.tsne, ehr.our_embeddings),
}
LEASPY = {"baseline": progression.leaspy} if progression.PEER else {}

# Key: the name, a function that makes the input, and each side's function of it.
ANALYSES: dict[str, tuple[str, Callable, dict[str, Callable]]] = {
    "reference": ("Reference embedding", partial(atlas.data, False), ATLAS),
    "space": ("ADNI-space embedding", partial(atlas.data, True), ATLAS),
    "lle": ("LLE template", lle.data, {"baseline": lle.baseline, "ours": lle.ours}),
    "tsne": ("EHR: t-SNE", ehr.data, TSNE),
    "ehr": ("EHR comparison", ehr.data, {"baseline": ehr.baseline, "ours": ehr.ours}),
    "progression": (
        "Stage and pace, PAQUID",
        progression.paquid,
        LEASPY | {"ours": progression.ours},
    ),
    "scans": ("Neighbours of 62,000 scans", neighbors.scans, NEIGHBORS),
    "records": ("Neighbours of 160,000 visits", neighbors.records, NEIGHBORS),
}
COMMANDS = {
    function.__name__: function
    for function in (
        *(commands.reruns, commands.first_result, commands.one_person),
        commands.person_pages,
        *(commands.lessons, sizes.sizes, sizes.large, readers.readers, norms.norms),
        commands.rebuild,  # last, since the book shows all the others
    )
}
SECTIONS = {key: key for key in ("lessons", "sizes", "readers", "norms")} | {"large": "sizes"}


def _warm_up() -> None:
    """Import and compile what either side needs, so that neither is charged for it."""
    from umap import UMAP

    from morpho_utils.methods.clusters import SameSizeKMeans
    from morpho_utils.methods.umap_map import UMAPMap

    X = np.random.default_rng(0).normal(size=(4200, 3))
    for rows in (X, X[:200]):
        UMAP(random_state=0, n_epochs=11).fit(rows).transform(X[:5] + 1)
        SameSizeKMeans().fit(UMAPMap(n_epochs=11).fit(rows).embedding_)


def _measure(key: str, side: str, cache: str) -> list[dict[str, Any]]:
    os.environ["MORPHO_CACHE"] = cache
    name, make, sides = ANALYSES[key]
    with warnings.catch_warnings(record=True):  # the stock calls warn at every fit
        data = make()
        if key not in ("lle", "tsne", "progression", "scans", "records"):
            _warm_up()
        with timing.part(name) as quality:
            quality |= sides[side](data)
    for row in timing.ROWS:
        measures = row["quality"].items()
        row["quality"] = {k: round(float(v() if callable(v) else v), 3) for k, v in measures}
    return timing.ROWS


def _stored() -> dict[str, Any]:
    return json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}


def _setting() -> dict[str, Any]:
    cpu = Path("/proc/cpuinfo")
    lines = cpu.read_text(encoding="utf-8").splitlines() if cpu.exists() else []
    models = [line.split(": ")[1] for line in lines if "model name" in line]
    hardware = {
        "processor": models[0] if models else platform.processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
    }
    return {"hardware": hardware, "versions": versions()}


def _reusable_baselines() -> set[str]:
    """Name the workloads whose baseline was timed on such a machine, with these libraries."""
    stored = _stored()
    if any(stored.get(key) != value for key, value in _setting().items()):
        return set()
    return {row["name"] for row in stored["workloads"] if "baseline_seconds" in row}


def _record(section: str, row: dict[str, Any]) -> None:
    """Merge one row into the file at once, so that an interrupted run keeps what it measured."""
    results = _stored() | _setting()
    rows = {one["name"]: one for one in results.get(section, [])}
    rows[row["name"]] = row = rows.get(row["name"], {}) | row
    results[section] = list(rows.values())
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    print(f"{row['name']:<54}", *(f"{side:>9}" for side in SIDES))
    sides = [
        {key: row.get(prefix + key, "") for key in ("seconds", "peak_mb")}
        | row.get(prefix + "quality", {})
        for prefix in SIDES.values()
    ]
    for key in sides[0] | sides[-1]:
        if any(values := [side.get(key, "") for side in sides]):
            print(f"  {key:<52}", *(f"{value:>9}" for value in values), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*ANALYSES, *COMMANDS]))
    parser.add_argument("--side", action="append", choices=SIDES)
    options = parser.parse_args()
    reusable, usual = _reusable_baselines(), [*ANALYSES, *(k for k in COMMANDS if k != "large")]
    # Analyses go first: a new process starts from its parent's record of peak memory.
    for key in sorted(options.names or usual, key=COMMANDS.__contains__):
        with TemporaryDirectory() as folder:
            if key in COMMANDS:
                for row in COMMANDS[key](Path(folder)):
                    _record(SECTIONS.get(key, "workloads"), row)
                continue
            title, _, sides = ANALYSES[key]
            due = [side for side in sides if side != "baseline" or title not in reusable]
            for side in (side for side in options.side or due if side in sides):
                with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                    rows = process.submit(_measure, key, side, folder).result()
                for row in rows:
                    name = row.pop("name")
                    _record(
                        "workloads", {"name": name} | {SIDES[side] + k: v for k, v in row.items()}
                    )
