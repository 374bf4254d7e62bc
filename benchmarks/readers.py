"""Time the readers on simulated files at two sizes, ten times apart.

Run with `python benchmarks/readers.py`. It writes about 500 MB of temporary files.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from morpho_utils import load_cohort
from morpho_utils.data.simulate import export, simulate

WRITERS = {
    "ADNI folder": (export.write_adni, 2400),
    "FreeSurfer folder": (export.write_freesurfer, 250),
    "one CSV": (lambda cohort, folder: cohort.table.to_csv(folder / "a.csv", index=False), 2400),
}

for name, (write, people) in WRITERS.items():
    for n_people in (people, 10 * people):
        with TemporaryDirectory() as folder:
            write(simulate("simulated", n_people=n_people), Path(folder))
            start = process_time()
            cohort = load_cohort(folder)
            seconds = process_time() - start
        visits, scans = len(cohort.table), cohort.table["lh_insula_thickness"].count()
        print(f"{name}: {visits:,} visits, {scans:,} scans, {seconds:.1f} s of CPU", flush=True)
