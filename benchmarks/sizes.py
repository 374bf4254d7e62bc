"""Time every analysis through the command, on files of few and many people and columns."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import MORPHO, timed
from morpho_utils.data.regions import thickness_features
from morpho_utils.data.simulate import simulate

ANALYSES = (
    *("cohort_check", "normative_scores", "compare_groups", "progression_map"),
    *("nomis_reference_embedding", "adni_space_embedding", "lle_template"),
    *("ehr_manifold_comparison", "does_it_predict"),
)
KNOWN = ["subject", "years", "age", "sex", "diagnosis"]


def _cohort(n_people: int, width: str) -> pd.DataFrame:
    """Simulate visits with every column, or with twelve measurements, or with a panel of 2,000."""
    cohort = simulate("simulated", n_people=n_people, random_state=1)
    visits = cohort.visits
    if width == "wide":
        return visits
    if width == "narrow":
        regions = thickness_features(cohort.features)[::7]
        return visits[[*KNOWN, "site", "eTIV", *regions, "Left-Hippocampus", "MMSE"]]
    rng, person = np.random.default_rng(0), pd.factorize(visits["subject"])[0]
    values = rng.normal(size=(n_people, 2000))[person] + rng.normal(0, 0.5, (len(visits), 2000))
    values[:, :30] += visits[["diagnosis"]].eq("Dementia").to_numpy()
    values[rng.random(values.shape) < 0.02] = np.nan
    return visits[KNOWN].join(pd.DataFrame(values, visits.index).add_prefix("protein_"))


def sizes(folder: Path) -> Iterator[dict]:
    """Run each analysis with its defaults and an empty cache. The reference has 600 people."""
    reference = folder / "reference.parquet"
    simulate("simulated-reference", n_people=600, random_state=1).visits.to_parquet(reference)
    for n_people, width in [(60, "panel"), *product((300, 2400, 24000), ("wide", "narrow"))]:
        cohort = folder / "cohort.parquet"
        _cohort(n_people, width).to_parquet(cohort)
        for notebook in ["ehr_manifold_comparison"] if width == "panel" else ANALYSES:
            name = f"{notebook}, {n_people} people, {width}"
            run = [*MORPHO, "run", notebook, "--out", folder / name / "out", "-p", "cohort", cohort]
            if notebook.endswith("embedding"):
                run += ["-p", "reference", reference]
            row = {"name": name, "notebook": notebook, "people": n_people, "width": width}
            yield row | timed(run, folder / name)
