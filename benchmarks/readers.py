"""Time the readers on simulated files at two sizes, ten times apart, and pandas on one table."""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import best_of_three, timed
from morpho_utils.data.simulate import export, simulate

# Each kind of input: how to write it into a folder, its smaller size, and pandas's way to read it.
INPUTS = {
    "ADNI folder": (export.write_adni, 2400, None),
    "FreeSurfer folder": (export.write_freesurfer, 250, None),
    "One CSV": (
        lambda cohort, folder: cohort.table.to_csv(folder / "a.csv", index=False),
        2400,
        "pd.read_csv(folder / 'a.csv', engine='pyarrow')",
    ),
    "One Parquet file": (
        lambda cohort, folder: cohort.table.to_parquet(folder / "a.parquet"),
        2400,
        "pd.read_parquet(folder / 'a.parquet')",
    ),
}
SCRIPT = """
import sys, time
from pathlib import Path
import pandas as pd
{imports}
folder, start = Path(sys.argv[1]), time.perf_counter()
table = {call}
seconds = time.perf_counter() - start
Path(sys.argv[2]).write_text(f"{{seconds}} {{len(table)}} {{table.lh_insula_thickness.count()}}")
"""


def _read(call: str, files: str, folder: Path, imports: str = "") -> dict:
    """Make one call in a new process. Its imports count towards the memory, but not the time."""
    script, report = SCRIPT.format(imports=imports, call=call), folder / "reading.txt"
    process = timed([sys.executable, "-c", script, files, report], folder / "cache")
    seconds, visits, scans = report.read_text(encoding="utf-8").split()
    sizes = {"visits": int(visits), "scans": int(scans)}
    return sizes | process | {"seconds": round(float(seconds), 2)}


def readers(folder: Path) -> Iterator[dict]:
    """Call `load_cohort` on each kind of input, and pandas on those that are one table."""
    cohort_of = cache(lambda n_people: simulate("simulated", n_people=n_people))
    for kind, (write, people, baseline) in INPUTS.items():
        for n_people in (people, 10 * people):
            row = {"name": f"{kind}, {n_people} people", "kind": kind}
            with TemporaryDirectory(dir=folder) as files:
                write(cohort_of(n_people), Path(files))
                imports = "from morpho_utils import load_cohort"
                row |= best_of_three(_read, "load_cohort(folder).table", files, folder, imports)
                if baseline:
                    theirs = best_of_three(_read, baseline, files, folder)
                    row |= {f"baseline_{key}": theirs[key] for key in ("seconds", "peak_mb")}
            yield row
