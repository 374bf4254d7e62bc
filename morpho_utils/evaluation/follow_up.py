"""Landmarks: the visits from which a forecast is made, and what is known of what came next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.brain_features import hippocampal_volume
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.selection import Flow, or_worse, usable
from morpho_utils.evaluation.metrics import auc_standard_error
from morpho_utils.methods.staged_risk import impaired
from morpho_utils.methods.survival import Z, has_reached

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


def weigh(outcomes: pd.DataFrame, horizon_years: float) -> pd.DataFrame:
    """Add `case` (the event came within the horizon) and each row's censoring `weight`.

    A row whose follow-up stopped before the horizon weighs nothing. The others stand in for it,
    by the inverse of their chance of having been followed so long, within their `stratum`.

    Examples
    --------
    >>> rows = pd.DataFrame({"time": [1, 2, 4], "event": [True, False, False], "stratum": 0})
    >>> weigh(rows, 3)["weight"].tolist()
    [1.0, 0.0, 2.0]
    """
    time, event = outcomes["time"].to_numpy(float), outcomes["event"].to_numpy(bool)
    case, weight = event & (time <= horizon_years), np.zeros(len(time))
    for rows in outcomes.groupby("stratum").indices.values():
        known = rows[case[rows] | (time[rows] >= horizon_years)]
        until = np.minimum(time[known], horizon_years)
        weight[known] = 1 / still_followed(time[rows], event[rows], until)
    return outcomes.assign(case=case, weight=weight)


def measured_visits(cohort: Cohort, features: Sequence[str], *, min_age: float = 0) -> Flow:
    """Choose the visits that can be placed on a map, and add what the plain baselines read.

    Those are `last_MMSE`, the latest score so far; `last_hippocampus`, likewise, as a share of
    head size where that is known; and `impaired`. Each is added only if most visits have it.
    """
    table, flow = cohort.table, usable(cohort, features, min_age=min_age)
    volume = hippocampal_volume(flow.visits)
    sized = "eTIV" in table and flow.visits["eTIV"].notna().mean() >= 0.5
    if volume is not None and sized and not cohort.normalised:
        volume = volume / flow.visits["eTIV"]
    latest = pd.DataFrame(
        {
            "last_MMSE": table.get("MMSE", np.nan),
            "last_hippocampus": np.nan if volume is None else volume,
            "impaired": impaired(table),
        }
    )
    latest = latest.groupby(table["subject"]).ffill().loc[flow.visits.index]
    flow.visits = flow.visits.join(latest.loc[:, latest.notna().mean() >= 0.5])
    return flow


def landmarks(cohort: Cohort, flow: Flow, *, end_stage: str, horizon_years: float) -> pd.DataFrame:
    """Narrow a flow of the cohort's visits to landmarks, and look up what followed each.

    Outcomes come from all of a person's diagnoses, also at visits with no scan. The event is the
    first diagnosis of `end_stage` or worse; without one, follow-up ends at the last diagnosis.

    Returns
    -------
    DataFrame
        On the index of `cohort.table`: `subject`, `diagnosis`, `time` in years, `event`, and a
        `stratum` of study year and diagnosis. Later visits have less follow-up left and impaired
        people leave sooner, so censoring is estimated within strata. Then the `case` and `weight`
        of `weigh`, and whether the row is `scored`: see `scorable`. Models learn from every row,
        so that what they are given never depends on a held-out person's future.
    """
    table = cohort.table
    reached, person = has_reached(table, end_stage), table["subject"]
    onset = table["years"].where(reached).groupby(person).transform("min")
    last = table["years"].where(table["diagnosis"].notna()).groupby(person).transform("max")
    rows = table[["subject", "diagnosis"]].assign(
        time=(onset.fillna(last) - table["years"]).round(6),
        event=onset.notna(),
        stratum=table.groupby([table["years"].round(), "diagnosis"]).ngroup(),
    )
    flow.keep("With an age and a diagnosis", flow.visits[["age", "diagnosis"]].notna().all(axis=1))
    flow.keep(f"Not yet at {end_stage}", ~reached[flow.visits.index])
    flow.keep("With a later diagnosis", rows["time"][flow.visits.index] > 0)
    rows = rows.loc[flow.visits.index]
    scored = rows.index.isin(scorable(rows, horizon_years).index)
    rows = weigh(rows, horizon_years)
    return rows.assign(scored=scored, weight=rows["weight"] * scored)


def scorable(landmarks: pd.DataFrame, horizon_years: float) -> pd.DataFrame:
    """Keep the strata in which people could be followed to the horizon, and `weigh` them.

    The others would supply cases and no controls, so that being late in the study looked like risk.
    """
    kept = [
        stratum
        for stratum, own in landmarks.groupby("stratum")
        if own["subject"].nunique() >= MIN_STRATUM
        and still_followed(own["time"].to_numpy(), own["event"].to_numpy(), horizon_years)
        >= MIN_FOLLOWED
    ]
    return weigh(landmarks[landmarks["stratum"].isin(kept)], horizon_years)


def count_people(outcomes: pd.DataFrame) -> tuple[int, int]:
    """Count the people who are a case at some landmark, and those who are a control at one."""
    known = outcomes[outcomes["weight"] > 0]
    cases, controls = (known["subject"][known["case"] == side].nunique() for side in (True, False))
    return cases, controls


def can_forecast(outcomes: pd.DataFrame) -> bool:
    """Say whether there are enough cases and controls for a few of each in every fold."""
    return min(count_people(outcomes)) >= MIN_EVENTS


def expected_margin(cases: int, controls: int, auc: float = 0.8) -> float:
    """Foresee the half-width of an AUC's 95% interval (Hanley and McNeil 1982)."""
    return float(Z * auc_standard_error(auc, cases, controls))


def risk_group_curves(
    outcomes: pd.DataFrame, risk: pd.Series, horizon_years: float, *, n_points: int = 25
) -> pd.DataFrame:
    """Give Kaplan-Meier curves for thirds of `risk`, from each person's first landmark.

    Returns `group`, `years`, the `share` still free of the end stage with Greenwood's `low` and
    `high`, the `people` still followed and the `cases` so far.
    """
    from statsmodels.duration.survfunc import SurvfuncRight

    first = outcomes.drop_duplicates("subject")
    names = ["Lowest third", "Middle third", "Highest third"]
    third = pd.qcut(risk[first.index].rank(method="first"), 3, labels=names)
    years, curves = np.linspace(0, horizon_years, n_points), []
    for name, rows in first.groupby(third):
        with np.errstate(divide="ignore", invalid="ignore"):  # a curve at zero has no error
            fit = SurvfuncRight(rows["time"], rows["event"].astype(int))
        step = np.searchsorted(fit.surv_times, years, side="right")
        share, error = np.r_[1, fit.surv_prob][step], np.r_[0, fit.surv_prob_se][step]
        curve = {
            "group": name,
            "years": years,
            "share": share,
            "low": np.fmax(share - Z * error, 0),
            "high": np.minimum(share + Z * np.nan_to_num(error), 1),
            "cases": np.r_[0, fit.n_events.cumsum()][step].astype(int),
            "people": (rows["time"].to_numpy() >= years[:, None]).sum(axis=1),
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True).query("people > 0")


def meaning(end_stage: str, horizon_years: float) -> str:
    """Say what a forecast is the chance of, for the pages of a saved map."""
    return (
        f"the chance of a first diagnosis of {or_worse(end_stage)} within {horizon_years:g} years "
        "of the scan, for someone who lives that long"
    )
