"""Choose the people and scans that an analysis uses, counting everyone who is left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.cohort import STAGES, Cohort
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError, suggest

MIN_PER_GROUP = 10
SAME_VISIT_YEARS = 0.25  # a scan and a clinic day this close describe the same state
FOLLOWED_YEARS = 7 / 12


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


def _most_rows(sizes: np.ndarray) -> float:
    return float(3 * np.quantile(sizes, 0.75, method="lower")) if len(sizes) else 0.0


def person_weights(groups: ArrayLike) -> np.ndarray:
    """Weigh rows so that nobody counts for more than three times the upper quartile of people.

    Examples
    --------
    >>> person_weights(list("abcdddddd")).tolist()
    [1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
    """
    person = pd.factorize(np.asarray(groups))[0]
    sizes = np.bincount(person)
    return np.minimum(1, _most_rows(sizes) / sizes[person])


def within_fair_share(groups: ArrayLike) -> np.ndarray:
    """Flag evenly spaced rows within the limit of `person_weights`, for fits that take none."""
    weight = pd.Series(person_weights(groups))
    reached = weight.groupby(np.asarray(groups)).cumsum()
    return (np.ceil(reached - 1e-9) > np.ceil(reached - weight - 1e-9)).to_numpy()


def diagnosis_at(table: pd.DataFrame, *, carry_years: float = 1) -> pd.Series:
    """Give each row of a cohort's table the diagnosis that held then, wherever it was recorded.

    That is its own; or else the nearest within three months, since a scan is seldom on the clinic
    day; or else the latest earlier one, for up to `carry_years`.
    """
    known = table[["diagnosis"]].assign(years=table["years"].where(table["diagnosis"].notna()))
    earlier, later = (
        known.groupby(table["subject"]).ffill(),
        known.groupby(table["subject"]).bfill(),
    )
    since, until = table["years"] - earlier["years"], later["years"] - table["years"]
    held = earlier["diagnosis"].where(since <= max(carry_years, SAME_VISIT_YEARS))
    return held.mask((until <= SAME_VISIT_YEARS) & ~(since <= until), later["diagnosis"])


def has_reached(visits: pd.DataFrame, stage: str) -> pd.Series:
    """Flag each person's first row at `stage` or worse, and every row after it."""
    there = visits["diagnosis"].isin(STAGES[STAGES.index(stage) :])
    return there.groupby(visits["subject"].to_numpy()).cummax()


def last_diagnoses(cohort: Cohort) -> pd.DataFrame:
    """Give each person's last `diagnosis` and its `years`, by `subject`, scanned then or not."""
    known = cohort.table[["subject", "years", "diagnosis"]].dropna()
    return known.groupby("subject").last()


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
    return visits["subject"].map(names).fillna("").to_numpy(dtype=str)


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


def trajectories(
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
