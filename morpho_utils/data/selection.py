"""Choose the people and scans that an analysis uses, counting everyone who is left out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import diagnosis_at, is_unimpaired
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError, suggest

ANY = 1e-9  # as a share of the measurements: one is enough, though a failed scan is not


class Flow:
    """A table of visits that is filtered step by step, keeping a participant-flow table."""

    def __init__(self, visits: pd.DataFrame) -> None:
        self.visits = visits
        self._lost: list[pd.Series] = []
        self._steps: list[tuple[str, int, int, int]] = []
        self.keep("All visits", np.ones(len(visits), dtype=bool))

    def keep(self, step: str, rows: ArrayLike) -> None:
        """Keep the rows that are true, and record the step."""
        before, self.visits = self.visits["subject"], self.visits[np.asarray(rows, dtype=bool)]
        people, kept = self.visits["subject"].unique(), len(self.visits)
        self._steps.append((step, len(people), kept, len(before) - kept))
        self._lost.append(pd.Series(step, pd.Index(before[~before.isin(people)].unique()), "str"))

    def lost(self) -> pd.Series:
        """Name, for each person with no visit left, the step that took their last."""
        return pd.concat(self._lost).rename_axis("subject")

    @property
    def table(self) -> pd.DataFrame:
        """People and visits left after each step."""
        return pd.DataFrame(self._steps, columns=["step", "people", "visits", "visits left out"])


def with_parts(
    flow: pd.DataFrame, visits: pd.DataFrame, parts: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """Add to a flow table the parts into which its last `visits` are split. None is left out."""
    rows = [
        (step, visits["subject"][part].nunique(), part.sum(), 0) for step, part in parts.items()
    ]
    return pd.concat([flow, pd.DataFrame(rows, columns=flow.columns)], ignore_index=True)


def setting(cohort: Cohort, name: str, value: Any, otherwise: Any) -> Any:
    """Give a parameter's value; left at "auto", the cohort's default or else `otherwise`."""
    return cohort.defaults.get(name, otherwise) if value == "auto" else value


def one_person(cohort: Cohort, subject: str) -> Cohort:
    """Narrow a cohort to one person."""
    own = cohort.table["subject"] == subject
    if own.any():
        return cohort.take(own)
    if reasons := set(cohort.excluded["reason"][cohort.excluded["id"] == subject]):
        raise MorphoError(
            f"Person {subject!r} is in the files, but was left out on reading "
            f"({'; '.join(sorted(reasons))})."
        )
    raise MorphoError(
        f"There is no person {subject!r} in {cohort.name}, whose IDs look like "
        f"{cohort.table['subject'].iloc[0]!r}. IDs are text: 007 is not 7."
    )


def first_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Keep each person's earliest row."""
    return visits[~visits["subject"].duplicated()]


def usable(
    cohort: Cohort, features: Sequence[str], *, min_age: float = 0, share: float = 0.75
) -> Flow:
    """Start a flow with the visits that have this share of the features and no failed scan.

    Each has the diagnosis that held at the time: see `diagnosis_at`.
    """
    flow = Flow(cohort.visits.assign(diagnosis=diagnosis_at(cohort.table)))
    found = flow.visits.reindex(columns=list(features)).notna().mean(axis="columns")
    step = f"With {share:.0%} of the measurements" if share > ANY else "Measured"
    flow.keep(step, found >= max(share, ANY))
    if share and "qc" in flow.visits:
        flow.keep("Did not fail quality control", ~flow.visits["qc"].isin(["Fail"]))
    if min_age:
        flow.keep(f"Aged {min_age:g} or over", flow.visits["age"] >= min_age)
    return flow


def healthy_controls(cohort: Cohort, features: Sequence[str]) -> pd.DataFrame:
    """Take the first usable scan of everyone who was unimpaired at it.

    A cohort with no diagnoses at all is taken to be healthy, as a reference is. Z-scores have had
    their scanner removed, so they all count as one site.
    """
    first = first_visits(usable(cohort, features).visits)
    first = first.assign(site="") if cohort.normalised else first
    return first[is_unimpaired(first)] if cohort.table["diagnosis"].notna().any() else first


def map_features(cohort: Cohort, wanted: str = "auto") -> list[str]:
    """Choose a map's input: named columns, or else regional thickness, or else what is measured.

    `wanted` is "auto", "all", or names separated by commas. Head size is a covariate, not an
    input. Automatic choices skip columns that are constant, or missing at most visits.
    """
    if wanted not in ("auto", "all"):
        chosen = [name.strip() for name in wanted.split(",")]
        for name in chosen:
            if name not in cohort.features:
                raise MorphoError(f"There is no feature {name!r}. {suggest(name, cohort.features)}")
    else:
        chosen = thickness_features(cohort.features)
        if wanted == "all" or len(chosen) < 10:
            chosen = [name for name in cohort.features if name != "eTIV"]
        table = cohort.table[chosen].dropna(how="all")
        chosen = list(table.columns[(table.notna().mean() >= 0.5) & (table.nunique() > 1)])
    if len(chosen) < 2:
        raise MorphoError(
            f"A map needs at least two numeric features measured at most visits; {cohort.name} "
            f"has {len(chosen)}. `morpho data check` shows what was read."
        )
    return chosen


def shared_regions(cohort: Cohort, reference: Cohort) -> list[str]:
    """List the regional thicknesses that both have. Fewer than ten is an error."""
    regions = [name for name in thickness_features(reference.features) if name in cohort.features]
    if len(regions) < 10:
        raise MorphoError(
            f"The cohort and the reference share {len(regions)} regional thicknesses, such as "
            "lh_entorhinal_thickness, and a reference map needs at least 10. "
            "adni_space_embedding takes any numeric features."
        )
    scans = cohort.table[regions].dropna(how="all")
    if len(scans) > 1 and (scans.nunique() <= 1).all():
        raise MorphoError(
            f"Every scan of {cohort.name} has the same thicknesses. Check the export."
        )
    return regions


def known_as(
    visits: pd.DataFrame, cohort: Cohort, reference: pd.DataFrame, features: Sequence[str]
) -> np.ndarray:
    """Give each visit its person's ID in a reference that holds one of their scans, or else "".

    The IDs themselves prove nothing, since two studies may use the same.
    """
    ours, theirs = (
        pd.Series(
            table["subject"].to_numpy(),
            pd.util.hash_pandas_object(table[list(features)], index=False),
        )
        for table in (cohort.table, reference)
    )
    shared = ours.index.map(theirs[~theirs.index.duplicated()])
    names = pd.Series(shared).groupby(ours.to_numpy()).first()
    return visits["subject"].map(names).astype("str").fillna("").to_numpy(dtype=str)
