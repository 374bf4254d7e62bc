"""Time every analysis through the command, on files of few and many people and columns."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import MORPHO, timed
from morpho_utils.data.regions import DKT, cortical_names
from morpho_utils.data.simulate import simulate

ANALYSES = (
    *("cohort_check", "normative_scores", "compare_groups", "progression_map"),
    *("nomis_reference_embedding", "adni_space_embedding", "lle_template"),
    *("does_it_predict", "ehr_manifold_comparison"),
)
WIDTHS = ("wide", "narrow")
KNOWN = ["subject", "years", "age", "sex", "diagnosis"]


def _cohort(n_people: int, width: str) -> pd.DataFrame:
    """Simulate visits with every column, or with twelve measurements, or with a panel of 2,000."""
    cohort = simulate("simulated", n_people=n_people, random_state=1)
    visits = cohort.visits
    if width == "wide":
        return visits
    if width == "narrow":
        regions = cortical_names(DKT)[::6][:10]
        return visits[[*KNOWN, "site", "eTIV", *regions, "Left-Hippocampus", "MMSE"]]
    rng, person = np.random.default_rng(0), pd.factorize(visits["subject"])[0]
    values = rng.normal(size=(n_people, 2000))[person] + rng.normal(0, 0.5, (len(visits), 2000))
    values[:, :30] += visits[["diagnosis"]].eq("Dementia").to_numpy()
    values[rng.random(values.shape) < 0.02] = np.nan
    return visits[KNOWN].join(pd.DataFrame(values, visits.index).add_prefix("protein_"))


def _runs(folder: Path, cases: Iterable[tuple[str, int, str]]) -> Iterator[dict]:
    """Run each analysis with its defaults and an empty cache. The reference has 600 people."""
    reference = folder / "reference.parquet"
    simulate("simulated-reference", n_people=600, random_state=1).visits.to_parquet(reference)
    for notebook, n_people, width in cases:
        cohort, name = (
            folder / f"{n_people}-{width}.parquet",
            f"{notebook}, {n_people} people, {width}",
        )
        if not cohort.exists():
            _cohort(n_people, width).to_parquet(cohort)
        run = [*MORPHO, "run", notebook, "--out", folder / name / "out", "-p", "cohort", cohort]
        if notebook.endswith("embedding"):
            run += ["-p", "reference", reference]
        row = {"name": name, "notebook": notebook, "people": n_people, "width": width}
        yield row | timed(run, folder / name)


def sizes(folder: Path) -> Iterator[dict]:
    """Time the cohorts that most people have, and a small one with a wide panel."""
    panel = ("ehr_manifold_comparison", 60, "panel")
    return _runs(folder, [panel, *product(ANALYSES, (300, 2400), WIDTHS)])


def large(folder: Path) -> Iterator[dict]:
    """Time ten times the papers' size."""
    return _runs(folder, product(ANALYSES, [24000], WIDTHS))
