"""How people move on a map. Tables here have `subject`, `years`, `x` and `y`, in time order."""

import numpy as np
import pandas as pd

from morpho_utils.data.weights import within_fair_share

RESCAN_YEARS, FOLLOWED_YEARS = 0.25, 0.5


def mean_moves(scans: pd.DataFrame, *, by: str = "outcome") -> pd.DataFrame:
    """Average people's first-to-last displacement, by starting `cluster` and group.

    Returns the mean start (`x`, `y`), the mean move (`dx`, `dy`) and the number of `people`.
    """
    people = scans.groupby("subject", sort=False)
    first, last = people[["x", "y", "cluster", by]].first(), people[["x", "y"]].last()
    moves = first.assign(dx=last["x"] - first["x"], dy=last["y"] - first["y"])
    groups = moves.groupby(["cluster", by])
    return groups.mean().assign(people=groups.size()).reset_index()


def standing_still(
    scans: pd.DataFrame, noise: np.ndarray, *, n_copies: int = 20, random_state: int = 0
) -> pd.DataFrame:
    """Make copies of everyone in which nobody changes: each scan is their mean plus fresh noise."""
    centres = scans.groupby("subject")[["x", "y"]].transform("mean")
    copies = [
        scans.assign(**centres, subject=f"{copy}:" + scans["subject"]) for copy in range(n_copies)
    ]
    still = pd.concat(copies, ignore_index=True)
    still[["x", "y"]] += np.random.default_rng(random_state).normal(0, noise, (len(still), 2))
    return still


def line_fits(scans: pd.DataFrame, column: str = "x") -> pd.DataFrame:
    """Fit each person's straight line over time.

    Returns, for each row, its `residual` and its person's `slope` per year (missing with one scan).
    """
    people = scans["subject"]
    time = scans["years"] - scans["years"].groupby(people).transform("mean")
    value = scans[column] - scans[column].groupby(people).transform("mean")
    spread = (time**2).groupby(people).transform("sum")
    slope = (time * value).groupby(people).transform("sum") / spread.where(spread > 0)
    return pd.DataFrame({"slope": slope, "residual": value - slope.fillna(0) * time})


def rates(scans: pd.DataFrame, noise: float | None) -> pd.DataFrame:
    """Give each person's yearly `rate` along `x`, missing under six months of follow-up.

    `margin` is what scan noise of this standard deviation would exceed one time in twenty.
    """
    years = scans.groupby("subject", sort=False)["years"]
    followed = years.last() - years.first() >= FOLLOWED_YEARS
    rate = line_fits(scans)["slope"].groupby(scans["subject"], sort=False).first().where(followed)
    spread = np.sqrt(years.var(ddof=0) * years.size()).where(followed)
    return pd.DataFrame(
        {"rate": rate, "margin": 1.96 * (np.nan if noise is None else noise) / spread}
    )


def scan_noise(scans: pd.DataFrame) -> tuple[np.ndarray | None, str]:
    """Estimate the standard deviation of one scan's `x` and `y`, and say how.

    Rescans within three months measure it directly. With fewer than five, the scatter around
    each person's straight line stands in, which also counts any real change of pace.
    """
    steps = scans.groupby("subject")[["years", "x", "y"]].diff()
    soon = steps["years"] < RESCAN_YEARS
    rescans = steps.loc[soon, ["x", "y"]].to_numpy()[within_fair_share(scans["subject"][soon])]
    if len(rescans) >= 5:
        return np.sqrt((rescans**2).mean(axis=0) / 2), f"{len(rescans)} rescans within three months"
    followed = scans[scans.groupby("subject")["years"].transform("size") >= 3]
    n_people = followed["subject"].nunique()
    if n_people < 5:
        return None, ""
    squares = np.array([(line_fits(followed, axis)["residual"] ** 2).sum() for axis in "xy"])
    noise = np.sqrt(squares / (len(followed) - 2 * n_people))
    return noise, f"the scatter around {n_people} people's own trends"
