"""Landmarks: the visits from which a forecast is made, and what is known of what came next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.brain_features import hippocampal_volume
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import SAME_VISIT_YEARS, diagnosis_at, has_reached
from morpho_utils.data.selection import Flow, usable
from morpho_utils.evaluation.onset import Onsets
from morpho_utils.methods.staged_risk import impaired
from morpho_utils.methods.survival import Z

MIN_EVENTS = 20
MIN_STRATUM = 10
MIN_FOLLOWED = 0.1


def still_followed(time: np.ndarray, event: np.ndarray, at: ArrayLike) -> np.ndarray:
    """Estimate the chance of still being in the study just before each time in `at`.

    This is Kaplan-Meier with censoring as the event. At a tie, the diagnosis comes first.
    """
    times, index = np.unique(time, return_inverse=True)
    lost, later = np.bincount(index, ~event), len(time) - np.bincount(index).cumsum()
    curve = np.cumprod(1 - lost / np.maximum(later + lost, 1))
    return np.r_[1, curve][np.searchsorted(times, at, side="left")]


def _ended(outcomes: pd.DataFrame) -> np.ndarray:
    """Flag rows whose follow-up ended in a diagnosis or a death, and not by leaving."""
    return (outcomes["event"] | outcomes.get("died", False)).to_numpy(bool)


def weigh(outcomes: pd.DataFrame, horizon_years: float) -> pd.DataFrame:
    """Add `case`, the chance of onset by the `horizon`, and each row's censoring `weight`.

    A row whose person left before the horizon weighs nothing. The others stand in for it, by the
    inverse of their chance of having been followed so long, within their `stratum`. Death is an
    outcome, and no way of leaving. People leave between one visit and the next, so where the rows
    count their `checks` on the way to the horizon, "so long" is measured in those.

    Examples
    --------
    >>> rows = pd.DataFrame({"time": [1, 2, 4], "event": [True, False, False], "stratum": 0})
    >>> weigh(rows, 3)["weight"].tolist()
    [1.0, 0.0, 2.0]
    """
    time, ended = outcomes["time"].to_numpy(float), _ended(outcomes)
    known, weight = ended | (time >= horizon_years), np.zeros(len(time))
    clock = np.minimum(time, horizon_years)
    if "checks" in outcomes:
        clock = outcomes["checks"].to_numpy() + known / 2
    for rows in outcomes.groupby("stratum").indices.values():
        stayed = rows[known[rows]]
        weight[stayed] = 1 / still_followed(clock[rows], known[rows], clock[stayed])
    case = Onsets(outcomes, horizon_years).chance
    return outcomes.assign(case=case, weight=weight, horizon=horizon_years)


def measured_visits(
    cohort: Cohort, features: Sequence[str], *, min_age: float = 0, share: float = 0.75
) -> Flow:
    """Choose the visits that can be placed on a map, and add what the plain baselines read.

    Those are `last_MMSE`, the latest score so far; `last_hippocampus`, likewise, as a share of
    head size where that is known; and `impaired`. Each is added only if most visits have it.
    """
    table, flow = cohort.table, usable(cohort, features, min_age=min_age, share=share)
    volume = hippocampal_volume(flow.visits)
    sized = "eTIV" in table and flow.visits["eTIV"].notna().mean() >= 0.5
    if volume is not None and sized and not cohort.normalised:
        volume = volume / flow.visits["eTIV"]
    latest = pd.DataFrame(
        {
            "last_MMSE": table.get("MMSE", np.nan),
            "last_hippocampus": np.nan if volume is None else volume,
            "impaired": impaired(table.assign(diagnosis=diagnosis_at(table))),
        }
    )
    latest = latest.groupby(table["subject"]).ffill().loc[flow.visits.index]
    flow.visits = flow.visits.join(latest.loc[:, latest.notna().mean() >= 0.5])
    return flow


def _last_news(cohort: Cohort) -> tuple[pd.Series, pd.Series]:
    """Give, on each row, when its person died or was last known alive, and whether they died.

    Some studies learn of deaths long after people stop coming. Counting those, and not the years
    that the survivors lived meanwhile, would inflate mortality. Everyone is then followed for one
    more interval between visits, up to the cohort's last record, and later deaths are set aside.
    """
    table, people = cohort.table, cohort.table.groupby("subject")
    last = people["years"].transform("last")
    delay = (cohort.details["death_age"] - people["age"].transform("last")).clip(lower=1e-3)
    interval = people["years"].diff().quantile(0.95)
    if not (delay[~table["subject"].duplicated()].dropna() > interval).mean() > 0.2:
        return last + delay.fillna(0), delay.notna()
    calendar = last
    if "date" in cohort.details:
        dates = cohort.details["date"].groupby(table["subject"]).transform("last")
        calendar = (dates - dates.min()).dt.days / 365.25
    traced = np.fmin(interval, (calendar + delay.fillna(0)).max() - calendar)
    return last + np.fmin(delay, traced), delay <= traced


def courses(cohort: Cohort, end_stage: str) -> pd.DataFrame:
    """Look up what followed each row of a cohort's table, from all of the person's diagnoses.

    Returns the `free`, `time`, `last`, `event` and `died` that `HazardModel.fit` takes. The event
    is the first diagnosis of `end_stage` or worse. Without deaths, news ends at the last diagnosis.
    """
    table = cohort.table
    reached, person = has_reached(table, end_stage), table["subject"]
    found = table["years"].where(reached).groupby(person).transform("min")
    free = table["years"].where(table["diagnosis"].notna() & ~reached)
    free = free.groupby(person).transform("max")
    last, died = _last_news(cohort) if records_deaths(cohort) else (found.fillna(free), False)
    times = pd.DataFrame({"free": free, "time": found.fillna(last), "last": last})
    times = times.sub(table["years"], axis="index").clip(lower=0).round(6)
    return times.assign(event=found.notna(), died=died)


def records_deaths(cohort: Cohort) -> bool:
    """Say whether anyone in a cohort is known to have died."""
    return "death_age" in cohort.details and bool(cohort.details["death_age"].notna().any())


def _count_ahead(table: pd.DataFrame, counted: pd.Series, horizon_years: float) -> np.ndarray:
    """Count, for each row, the same person's later `counted` rows before the horizon."""
    time = pd.factorize(table["subject"])[0] + 1j * table["years"].to_numpy()
    before = np.searchsorted(time[counted], time + 1j * (horizon_years - 1e-6))
    return before - np.searchsorted(time[counted], time, side="right")


def landmarks(cohort: Cohort, flow: Flow, *, end_stage: str, horizon_years: float) -> pd.DataFrame:
    """Narrow a flow of the cohort's visits to landmarks, and look up what followed each.

    A person gives one landmark a year at most, or three to a horizon if that is shorter, so that
    coming often earns nobody more say.

    Returns
    -------
    DataFrame
        On the index of `cohort.table`: `subject`, `age`, the `diagnosis` so far, `impaired`, the
        columns of `courses`, `checks`, and a `stratum` of study year and diagnosis. Later visits
        have less follow-up left and the impaired leave sooner, so censoring is estimated in strata.
        Then the `case` and `weight` of `weigh`, and whether the row is `scored`: see `scorable`.
        Models learn from every row, so that what they are given never depends on a held-out
        person's future.
    """
    table = cohort.table[["subject", "years", "age"]]
    table = table.assign(diagnosis=diagnosis_at(cohort.table, carry_years=np.inf))
    turn = np.floor(table["years"] / min(1, horizon_years / 3) + SAME_VISIT_YEARS)
    rows = table.drop(columns="years").join(courses(cohort, end_stage))
    rows = rows.assign(
        impaired=impaired(table), stratum=table.groupby([turn, "diagnosis"]).ngroup()
    )
    checked = cohort.table["diagnosis"].notna() & ~has_reached(cohort.table, end_stage)
    checked &= ~table[["subject"]].assign(turn=turn, checked=checked).duplicated()
    rows["checks"] = _count_ahead(table, checked, horizon_years)

    def keep(step: str, wanted: pd.Series) -> None:
        flow.keep(step, wanted[flow.visits.index])

    keep("With an age and a diagnosis", table[["age", "diagnosis"]].notna().all(axis="columns"))
    keep(f"Not yet at {end_stage}", ~has_reached(table, end_stage))
    keep("With a later diagnosis, or news of life or death", rows["time"] > 0)
    keep("The first of its year", ~flow.visits[["subject"]].assign(turn=turn).duplicated())
    rows = weigh(rows.loc[flow.visits.index], horizon_years)
    scored = scorable(rows, horizon_years)
    return rows.assign(scored=scored, weight=rows["weight"] * scored)


def scorable(landmarks: pd.DataFrame, horizon_years: float) -> pd.Series:
    """Flag the rows of strata in which people could be followed to the horizon.

    The others would supply cases and no controls, so that being late in the study looked like risk.
    """
    kept = [
        stratum
        for stratum, own in landmarks.groupby("stratum")
        if own["subject"].nunique() >= MIN_STRATUM
        and own["time"].max() >= horizon_years
        and still_followed(own["time"].to_numpy(), _ended(own), horizon_years) >= MIN_FOLLOWED
    ]
    return landmarks["stratum"].isin(kept)


def count_people(outcomes: pd.DataFrame) -> tuple[int, int]:
    """Count the people who are probably a case at some landmark, and probably a control at one."""
    known = outcomes[outcomes["weight"] > 0]
    case = known["case"] > 0.5
    return known["subject"][case].nunique(), known["subject"][~case].nunique()


def can_forecast(outcomes: pd.DataFrame) -> bool:
    """Say whether there are enough cases and controls for a few of each in every fold."""
    return min(count_people(outcomes)) >= MIN_EVENTS


def kaplan_meier(
    outcomes: pd.DataFrame, risk: pd.Series, horizon_years: float, *, n_points: int = 25
) -> pd.DataFrame:
    """Give Kaplan-Meier curves for thirds of `risk`, from each person's first landmark.

    Returns `group`, `years`, the `share` not yet diagnosed with Greenwood's `low` and `high`, the
    `people` still followed and the `cases` so far. Death counts as leaving.
    """
    from statsmodels.duration.survfunc import SurvfuncRight

    first = outcomes.drop_duplicates("subject")
    names = ["Lowest third", "Middle third", "Highest third"]
    third = pd.qcut(risk[first.index].rank(method="first"), 3, labels=names)
    years, curves = np.linspace(0, horizon_years, n_points), []
    for name, rows in first.groupby(third):
        time = rows["time"].where(rows["event"], rows.get("free", rows["time"]))
        with np.errstate(divide="ignore", invalid="ignore"):  # a curve at zero has no error
            fit = SurvfuncRight(time, rows["event"].astype(int))
        step = np.searchsorted(fit.surv_times, years, side="right")
        share, error = np.r_[1, fit.surv_prob][step], np.r_[0, fit.surv_prob_se][step]
        curve = {
            "group": name,
            "years": years,
            "share": share,
            "low": np.fmax(share - Z * error, 0),
            "high": np.minimum(share + Z * np.nan_to_num(error), 1),
            "cases": np.r_[0, fit.n_events.cumsum()][step].astype(int),
            "people": (time.to_numpy() >= years[:, None]).sum(axis=1),
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True).query("people > 0")


def in_coarse_steps(curves: pd.DataFrame, *, cases: int = 5) -> pd.DataFrame:
    """Keep only the points of `kaplan_meier` that lie this many diagnoses apart."""
    kept = []
    for _, curve in curves[curves["people"] >= cases].groupby("group"):
        so_far = -cases
        for row, count in curve["cases"].items():
            if count >= so_far + cases:
                kept.append(row)
                so_far = count
    return curves.loc[sorted(kept)].drop(columns="cases")


def meaning(reached: str, horizon_years: float, *, deaths: bool) -> str:
    """Say what a forecast is the chance of."""
    chance = f"the chance of developing {reached} within {horizon_years:g} years"
    if deaths:
        return f"{chance}, allowing that death may come first"
    return (
        f"{chance} if nobody died meanwhile. No deaths were recorded, so people who died count as "
        "having left, and as being no different from those who stayed"
    )
