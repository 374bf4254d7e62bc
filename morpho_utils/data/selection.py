"""Choose the people and scans that an analysis uses, counting everyone who is left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.cohort import STAGES, Cohort
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError, suggest

MIN_PER_GROUP = 10


class Flow:
    """A table of visits that is filtered step by step, keeping a participant-flow table."""

    def __init__(self, visits: pd.DataFrame) -> None:
        self.visits = visits
        self._steps: list[tuple[str, int, int, int]] = []
        self.keep("All visits", np.ones(len(visits), dtype=bool))

    def keep(self, step: str, rows: ArrayLike) -> None:
        """Keep the rows that are true, and record the step."""
        before, self.visits = len(self.visits), self.visits[np.asarray(rows, dtype=bool)]
        kept = len(self.visits)
        self._steps.append((step, self.visits["subject"].nunique(), kept, before - kept))

    @property
    def table(self) -> pd.DataFrame:
        """People and visits left after each step."""
        return pd.DataFrame(self._steps, columns=["step", "people", "visits", "visits left out"])


def one_person(cohort: Cohort, subject: str) -> Cohort:
    """Narrow a cohort to one person."""
    own = cohort.table["subject"] == subject
    if not own.any():
        raise MorphoError(
            f"There is no person {subject!r} in {cohort.name}, whose IDs look like "
            f"{cohort.table['subject'].iloc[0]!r}. IDs are text: 007 is not 7."
        )
    table, details = (part[own].reset_index(drop=True) for part in (cohort.table, cohort.details))
    return replace(cohort, table=table, details=details, truth=None)


def first_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Keep each person's earliest row."""
    return visits[~visits["subject"].duplicated()]


def usable(
    cohort: Cohort, features: Sequence[str], *, min_age: float = 0, share: float = 0.75
) -> Flow:
    """Start a flow with the visits that have this share of the features and no failed scan."""
    flow = Flow(cohort.visits)
    found = flow.visits.reindex(columns=list(features)).notna().mean(axis="columns")
    flow.keep(
        f"With {share:.0%} of the measurements" if share else "Measured", found >= max(share, 1e-9)
    )
    if share and "qc" in flow.visits:
        flow.keep("Did not fail quality control", ~flow.visits["qc"].isin(["Fail"]))
    if min_age:
        flow.keep(f"Aged {min_age:g} or over", flow.visits["age"] >= min_age)
    return flow


def healthy_controls(
    cohort: Cohort, features: Sequence[str], *, without: Iterable[str] = ()
) -> pd.DataFrame:
    """Take the first usable scan of everyone who was unimpaired at it, `without` some people.

    A cohort with no diagnoses at all is taken to be healthy, as a reference is. Z-scores have had
    their scanner removed, so they all count as one site.
    """
    first = first_visits(usable(cohort, features).visits)
    first = first[~first["subject"].isin(set(without))]
    first = first.assign(site="") if cohort.normalised else first
    return first[first["diagnosis"] == "CN"] if cohort.table["diagnosis"].notna().any() else first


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
            f"The cohort ({cohort.name}) and the reference ({reference.name}) share "
            f"{len(regions)} regional thicknesses, such as lh_entorhinal_thickness, and a "
            "reference map needs at least 10. adni_space_embedding takes any numeric features."
        )
    return regions


def choose_stages(cohort: Cohort, start: str = "auto", end: str = "auto") -> tuple[str, str]:
    """Settle the starting stage, and the stage that counts as conversion (that one or worse).

    Left at "auto", they are the cohort's own defaults; failing that MCI to dementia, as in the
    papers; and where too few people make that change, unimpaired to the first stage beyond.
    """
    known = cohort.table.dropna(subset="diagnosis").groupby("subject")["diagnosis"]
    from_mci = ((known.first() == "MCI") & (known.last() == "Dementia")).sum() >= MIN_PER_GROUP
    if start == "auto":
        start = cohort.defaults.get("start_stage", "MCI" if from_mci and end != "MCI" else "CN")
    if end == "auto":
        seen = set(cohort.table["diagnosis"].dropna())
        later = [stage for stage in STAGES[STAGES.index(start) + 1 :] if stage in seen]
        end = cohort.defaults.get("end_stage", later[0] if later else "Dementia")
        end = "Dementia" if end == start else end
    if STAGES.index(start) >= STAGES.index(end):
        raise MorphoError(f"end_stage ({end}) must come after start_stage ({start}).")
    return start, end


def or_worse(stage: str) -> str:
    """Name an end stage for prose."""
    return "dementia" if stage == STAGES[-1] else f"{stage} or dementia"


def on_yearly_grid(visits: pd.DataFrame, *, tolerance_months: float = 5) -> pd.Series:
    """Pick, for each whole year since a person's first row, the nearest row within tolerance."""
    years = visits["years"] - visits.groupby("subject")["years"].transform("first")
    bins = visits[["subject"]].assign(year=years.round(), off=(years - years.round()).abs())
    nearest = bins.sort_values("off", kind="stable").drop_duplicates(["subject", "year"])
    kept = nearest.index[nearest["off"] <= tolerance_months / 12 + 1e-9]
    return pd.Series(visits.index.isin(kept), index=visits.index)


def before_field_change(visits: pd.DataFrame) -> pd.Series:
    """Flag a first scan whose field strength differs from that of all the person's later scans."""
    first = ~visits["subject"].duplicated()
    later = visits["field_strength"].mask(first).groupby(visits["subject"])
    low, high = later.transform("min"), later.transform("max")
    return first & ((visits["field_strength"] < low) | (visits["field_strength"] > high))


@dataclass(frozen=True)
class Trajectories:
    """The people of a trajectory analysis.

    Attributes
    ----------
    scans : DataFrame
        Sorted by person and time, with `converter` (bool) and its label `outcome` on every row.
    flow : DataFrame
    longitudinal : bool
        False where people have one scan each, so that patients are compared with controls.
    """

    scans: pd.DataFrame
    flow: pd.DataFrame
    longitudinal: bool

    @property
    def design(self) -> str:
        """Name the question that these people answer, such as "paths from MCI"."""
        return f"paths from {self.scans['diagnosis'].iloc[0]}" if self.longitudinal else "one scan"

    @property
    def converter(self) -> pd.Series:
        """Each person's outcome, in the order of `scans`."""
        return self.scans.groupby("subject", sort=False)["converter"].last()


def trajectories(
    cohort: Cohort, features: Sequence[str], start: str, end: str, *, min_age: float = 0
) -> Trajectories:
    """Select scans as Lamontagne-Caron 2023 do ("ADNI pre-processing" and "Outcome").

    A converter starts at stage `start` and is at `end` or worse at their last scan. Everyone else
    counts as stable, those who revert included. Where hardly anyone was followed for a year,
    first scans at `end` or worse are compared with those at `start` in the same age range.
    """
    flow = usable(cohort, features, min_age=min_age)
    flow.keep("With a diagnosis at the visit", flow.visits["diagnosis"].notna())
    span = flow.visits.groupby("subject")["years"].agg(["first", "last"])
    longitudinal = bool((span["last"] - span["first"] >= 7 / 12).sum() >= 2 * MIN_PER_GROUP)
    if longitudinal:
        if "field_strength" in flow.visits:
            flow.keep("Not the one scan before a field change", ~before_field_change(flow.visits))
        started = flow.visits.groupby("subject")["diagnosis"].transform("first")
        flow.keep(f"{start} at the first scan", started == start)
        flow.keep("Within five months of a whole year", on_yearly_grid(flow.visits))
        flow.keep("With a follow-up scan", flow.visits["subject"].duplicated(keep=False))
    else:
        flow.keep("First scan", ~flow.visits["subject"].duplicated())
        stage, age = flow.visits["diagnosis"], flow.visits["age"]
        ages = age[stage >= end]
        similar = age.between(ages.min(), ages.max()) | ages.isna().all()
        flow.keep(
            f"{end} or worse, or {start} in the same age range",
            (stage >= end) | (stage == start) & similar,
        )
    converter = flow.visits.groupby("subject")["diagnosis"].transform("last") >= end
    labels = ("Converter", "Stable") if longitudinal else ("Patient", "Control")
    scans = flow.visits.assign(converter=converter, outcome=np.where(converter, *labels))
    chosen = Trajectories(scans.reset_index(drop=True), flow.table, longitudinal)
    n_yes, n_no = int(chosen.converter.sum()), int((~chosen.converter).sum())
    if min(n_yes, n_no) < MIN_PER_GROUP:
        raise MorphoError(
            f"This analysis needs at least {MIN_PER_GROUP} people who reach {end} and "
            f"{MIN_PER_GROUP} at {start} who do not; {cohort.name} has {n_yes} and {n_no}. Set "
            "start_stage and end_stage to stages that it has (`morpho data check` counts them)."
        )
    return chosen
