"""Read each person's path over the template (Seo 2019, Results).

Tables here have `subject`, `years`, `diagnosis`, `x`, `y` and `probability`, in time order.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import last_diagnoses
from morpho_utils.evaluation.movement import FOLLOWED_YEARS, rates, scan_noise


def readings(scans: pd.DataFrame, template_x: ArrayLike) -> pd.DataFrame:
    """Give the paper's four readings, one row per person. The paper makes them by eye.

    Returns
    -------
    DataFrame
        `scans`; the last scan's `location` (the share of the template to its left) and
        `probability`; the `rate` along axis 0 per year, missing under six months of follow-up;
        and the `direction`, which is "right" or "left" only if the rate is more than 1.96 times
        what scan-to-scan noise would give. Where noise cannot be measured, it is "unclear".
    """
    people = scans.groupby("subject", sort=False)
    last, ranked = people[["x", "probability"]].last(), np.sort(np.asarray(template_x))
    noise = scan_noise(scans)[0]
    moves = rates(scans, None if noise is None else noise[0])
    rate, clear = moves["rate"], moves["rate"].abs() > moves["margin"]
    direction = np.select(
        [rate.isna(), ~clear, rate > 0], ["not followed", "unclear", "right"], "left"
    )
    return pd.DataFrame(
        {
            "scans": people.size(),
            "location": np.searchsorted(ranked, last["x"]) / len(ranked),
            "probability": last["probability"],
            "direction": direction,
            "rate": rate,
        }
    ).reset_index()


def outcomes(scans: pd.DataFrame, cohort: Cohort, start: str, end: str) -> pd.Series:
    """Label each person who starts at stage `start`, and is diagnosed again six months on or later.

    A "Converter" is at `end` or worse at their last diagnosis, with or without a scan. The rest are
    "Stable".
    """
    first = scans.dropna(subset="diagnosis").groupby("subject", sort=False)[["diagnosis", "years"]]
    first = first.first()
    last = last_diagnoses(cohort).reindex(first.index)
    eligible = (first["diagnosis"] == start) & (last["years"] - first["years"] >= FOLLOWED_YEARS)
    return (last["diagnosis"] >= end)[eligible].map({True: "Converter", False: "Stable"})


def examples(people: pd.DataFrame, n_people: int) -> list[str]:
    """Choose well-followed people from `readings` at evenly spaced ranks of rate, slowest first.

    A rule, so that nobody is shown because their path looks good.
    """
    people = people.dropna(subset="rate")
    enough = min(5, people["scans"].nlargest(n_people).min())
    ranked = people[people["scans"] >= enough].sort_values("rate")["subject"]
    n_people = min(n_people, len(ranked))
    return ranked.iloc[((np.arange(n_people) + 0.5) * len(ranked) // n_people).astype(int)].tolist()
