"""The people and scans of a path analysis, chosen as Lamontagne-Caron 2023 do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import MIN_PER_GROUP, diagnosis_at, last_diagnoses
from morpho_utils.data.selection import usable
from morpho_utils.errors import MorphoError

FOLLOWED_YEARS = 7 / 12


def on_yearly_grid(visits: pd.DataFrame) -> pd.Series:
    """Pick, for each whole year since a person's first row, the nearest row within five months."""
    years = visits["years"] - visits.groupby("subject")["years"].transform("first")
    bins = visits[["subject"]].assign(year=years.round(), off=(years - years.round()).abs())
    nearest = bins.sort_values("off", kind="stable").drop_duplicates(["subject", "year"])
    kept = nearest.index[nearest["off"] <= 5 / 12 + 1e-9]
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
        Whether people have repeated scans, and so paths.
    followed : bool
        Whether the outcome is a later diagnosis. If not, patients are compared with controls.
    """

    scans: pd.DataFrame
    flow: pd.DataFrame
    longitudinal: bool
    followed: bool

    @property
    def design(self) -> str:
        """Name the question that these people answer, such as "paths from MCI"."""
        if not self.followed:
            return "one scan"
        start = self.scans["diagnosis"].iloc[0]
        return f"paths from {start}" if self.longitudinal else f"one scan at {start}"

    @property
    def converter(self) -> pd.Series:
        """Each person's outcome, in the order of `scans`."""
        return self.scans.groupby("subject", sort=False)["converter"].last()


def choose_trajectories(
    cohort: Cohort, features: Sequence[str], start: str, end: str, *, min_age: float = 0
) -> Trajectories:
    """Select scans as Lamontagne-Caron 2023 do ("ADNI pre-processing" and "Outcome").

    A converter starts at stage `start` and is at `end` or worse at their last diagnosis, with or
    without a scan. Everyone else counts as stable, those who revert included. Where hardly anyone
    was scanned again, first scans stand in for paths. Where too few were diagnosed again either,
    first scans at `end` or worse are compared with those at `start` in the same age range.
    """
    flow = usable(cohort, features, min_age=min_age)
    flow.visits["diagnosis"] = diagnosis_at(cohort.table, carry_years=np.inf)
    flow.keep("With a diagnosis by then", flow.visits["diagnosis"].notna())
    people = flow.visits.groupby("subject")
    first, last = people[["years", "diagnosis"]].first(), last_diagnoses(cohort)
    rescanned = people["years"].last() - first["years"] >= FOLLOWED_YEARS
    last = last.reindex(first.index)
    seen_again = (first["diagnosis"] == start) & (last["years"] - first["years"] >= FOLLOWED_YEARS)
    converts = last["diagnosis"] >= end

    def enough(among: pd.Series) -> bool:
        return min((among & converts).sum(), (among & ~converts).sum()) >= MIN_PER_GROUP

    longitudinal = bool(rescanned.sum() >= 2 * MIN_PER_GROUP) and (
        enough(seen_again & rescanned) or not enough(seen_again)
    )
    followed = longitudinal or enough(seen_again)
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
        if followed:
            flow.keep(
                f"{start} then, and diagnosed again later", seen_again[flow.visits["subject"]]
            )
        else:
            ages = age[stage >= end]
            similar = age.between(ages.min(), ages.max()) | ages.isna().all()
            flow.keep(
                f"{end} or worse, or {start} in the same age range",
                (stage >= end) | (stage == start) & similar,
            )
            converts = first["diagnosis"] >= end
    converter = converts[flow.visits["subject"]].to_numpy()
    labels = ("Converter", "Stable") if followed else ("Patient", "Control")
    scans = flow.visits.assign(converter=converter, outcome=np.where(converter, *labels))
    chosen = Trajectories(scans.reset_index(drop=True), flow.table, longitudinal, followed)
    n_yes, n_no = int(chosen.converter.sum()), int((~chosen.converter).sum())
    if min(n_yes, n_no) < MIN_PER_GROUP:
        raise MorphoError(
            f"This analysis needs at least {MIN_PER_GROUP} people who reach {end} and "
            f"{MIN_PER_GROUP} at {start} who do not; {cohort.name} has {n_yes} and {n_no}. Set "
            "start_stage and end_stage to stages that it has (`morpho data check` counts them)."
        )
    return chosen
