"""Whether healthy people's z-scores look standard normal. `z` has one row per person."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from morpho_utils.evaluation.metrics import Estimate, bootstrap, estimates_table

FEWEST = 10
PER_BAND = 30
EXPECTED = {"mean": 0.0, "sd": 1.0, "beyond_2": float(2 * norm.sf(2))}


def summarise(z: pd.DataFrame) -> dict[str, Estimate]:
    """Estimate the `mean`, the `sd` and the share `beyond_2`, over all the measurements.

    The SD is taken around each measurement's own mean, so an offset does not pass for spread.
    """
    known, values, people = z.notna().to_numpy(float), z.fillna(0).to_numpy(), np.arange(len(z))
    n_known, squares = known.sum(axis=1), (values**2).sum(axis=1)

    def share(of: np.ndarray) -> Estimate:
        return bootstrap(lambda weights: weights @ of / (weights @ n_known), people)

    def sd(weights: np.ndarray) -> np.ndarray:
        counts = weights @ known
        around = weights @ squares - ((weights @ values) ** 2 / counts.clip(1)).sum(axis=1)
        return np.sqrt(around.clip(0) / (counts - 1).clip(0).sum(axis=1))

    return {
        "mean": share(values.sum(axis=1)),
        "sd": bootstrap(sd, people),
        "beyond_2": share((np.abs(values) > 2).sum(axis=1)),
    }


def by_group(z: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Summarise each group, as rows of `group`, `statistic`, `value`, `low`, `high`, `people`."""
    tables = [
        estimates_table(summarise(rows), name="statistic").assign(group=str(name))
        for name, rows in z.groupby(groups, observed=True)
    ]
    return pd.concat(tables).set_index("group").reset_index()


def pooled_sites(site: pd.Series) -> pd.Series:
    """Put the sites of under ten people together, since their own SDs would be mostly noise."""
    site = site.fillna("").replace("", "Unnamed site")
    return site.where(site.map(site.value_counts()) >= FEWEST, "Smaller sites")


def age_bands(age: pd.Series) -> pd.Series:
    """Cut at round ages, joining neighbouring bands until each has thirty people.

    Examples
    --------
    >>> list(age_bands(pd.Series(np.linspace(21, 59, 70))).cat.categories)
    ['Under 40', '40 and over']
    """
    cuts: list[int] = []
    for cut in (5, 10, 15, *range(20, 100, 10)):
        below = age.between(cuts[-1] if cuts else 0, cut, inclusive="left").sum()
        if min(below, (age >= cut).sum()) >= PER_BAND:
            cuts.append(cut)
    if not cuts:
        return pd.Series("All ages", age.index, dtype="category")
    middle = (f"{low} to {high - 1}" for low, high in zip(cuts, cuts[1:], strict=False))
    labels = [f"Under {cuts[0]}", *middle, f"{cuts[-1]} and over"]
    return pd.cut(age, [-np.inf, *cuts, np.inf], right=False, labels=labels)


def by_feature(z: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """Describe each measurement, and flag as `doubtful` those plainly far from a normal curve.

    That includes any where a fifth of the people have the same `measured` value, as at a ceiling.
    """
    n = z.count()
    table = pd.DataFrame({"mean": z.mean(), "sd": z.std(), "skew": z.skew()})
    table["beyond_2"] = (z.abs() > 2).sum() / n
    lopsided = table["skew"].abs() > 1 + 2 * np.sqrt(6 / n)
    doubtful = lopsided | ((table["sd"] - 1).abs() > 0.2 + 2 / np.sqrt(2 * n))
    ties = measured[z.columns].apply(lambda one: one.value_counts().max())
    doubtful |= (ties > np.maximum(n / 5, FEWEST)) & (n > 0)
    return table.assign(people=n, doubtful=doubtful).reset_index(names="feature")
