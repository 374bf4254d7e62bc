"""Time the readers on simulated files at two sizes, ten times apart."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from morpho_utils import load_cohort
from morpho_utils.data.simulate import export, simulate

WRITERS = {
    "ADNI folder": (export.write_adni, 2400),
    "FreeSurfer folder": (export.write_freesurfer, 250),
    "One CSV": (lambda cohort, folder: cohort.table.to_csv(folder / "a.csv", index=False), 2400),
}


def readers(folder: Path) -> Iterator[dict]:
    """Call `load_cohort` on each kind of input."""
    for kind, (write, people) in WRITERS.items():
        for n_people in (people, 10 * people):
            with TemporaryDirectory(dir=folder) as files:
                write(simulate("simulated", n_people=n_people), Path(files))
                start = perf_counter()
                table = load_cohort(files).table
                seconds = round(perf_counter() - start, 1)
            sizes = {"visits": len(table), "scans": int(table["lh_insula_thickness"].count())}
            yield {"name": f"{kind}, {n_people} people", "kind": kind, **sizes, "seconds": seconds}
