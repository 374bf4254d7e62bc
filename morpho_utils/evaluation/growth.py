"""Set people's measurements against those of healthy people of their age, as growth curves do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from morpho_utils.data.brain_features import is_volume
from morpho_utils.methods.normative import NormativeScores, SiteOffsets

CENTILES = np.array([5, 25, 50, 75, 95])
MARGIN_YEARS = 5
ADULT = 18
# How much people differ in a term of the norms, for when a person's own value is not known.
UNKNOWN_SD = {"male": ("sex", 0.5), "eTIV_litres": ("eTIV", 0.16)}


class Growth(NamedTuple):
    """One measurement of some people, in the units of each one's latest scanner.

    Attributes
    ----------
    values : array of shape (n_visits,)
    z : array of shape (n_people,)
        At the latest visit. It is missing where the norms do not reach that age.
    ages : array of shape (n_people, n_ages)
    curves : array of shape (n_people, 5, n_ages)
        The `CENTILES` for each person's sex and head size, at those ages.
    span : (youngest, oldest) of the healthy people
    """

    feature: str
    unit: str
    values: np.ndarray
    z: np.ndarray
    ages: np.ndarray
    curves: np.ndarray
    span: tuple[float, float]

    @property
    def centile(self) -> np.ndarray:
        """The percentage of healthy people who measure less."""
        return 100 * ndtr(self.z)


def unit_of(feature: str) -> str:
    """Give the unit of a brain measurement, and nothing for any other."""
    if feature.endswith("_thickness"):
        return "mm"
    if feature.endswith("_area"):
        return "mm²"
    return "mm³" if is_volume(feature) else ""


def reach(span: Sequence[float]) -> tuple[float, float]:
    """Give the ages that norms are stretched to. Those of adults never reach a child."""
    youngest, oldest = span
    return max(youngest - MARGIN_YEARS, min(youngest, ADULT)), oldest + MARGIN_YEARS


def _with_unknowns(norms: NormativeScores, visits: pd.DataFrame, extra: np.ndarray) -> np.ndarray:
    """Add what a missing sex or head size leaves open to some standard deviations."""
    for term, slope in zip(norms.terms_, norms.coef_[1:], strict=True):
        if term in UNKNOWN_SD:
            column, sd = UNKNOWN_SD[term]
            unknown = visits.reindex(columns=[column]).isna().to_numpy()
            extra = np.hypot(extra, unknown * sd * slope / norms.sd_)
    return extra


def on_latest_scanner(sites: SiteOffsets, visits: pd.DataFrame) -> pd.DataFrame:
    """Give every visit's features as its person's latest scanner would have measured them."""
    features, person = list(sites.features), pd.factorize(visits["subject"])[0]
    latest = visits.drop_duplicates("subject", keep="last").iloc[person].reset_index(drop=True)
    common = sites.transform(visits)[features].to_numpy(float)
    return pd.DataFrame(sites.restore(common, latest), columns=features)


def for_age(
    sites: SiteOffsets,
    visits: pd.DataFrame,
    shown: Sequence[str],
    *,
    extra_sd: np.ndarray,
    span: tuple[float, float],
) -> tuple[pd.DataFrame, list[Growth]]:
    """Score each person's latest visit, and trace growth curves for the features `shown`.

    Parameters
    ----------
    sites : SiteOffsets
        With norms for age.
    visits : DataFrame
        Sorted by person and time.
    extra_sd : array of shape (n_people, n_features)
        What an unknown scanner or atlas adds to the healthy spread, in standard deviations.
    span : (youngest, oldest)
        Nobody is scored who is beyond its `reach`.

    Returns
    -------
    z : DataFrame
        By `subject` and feature.
    growth : list of Growth
    """
    norms, features = sites.for_age_, list(sites.features)
    assert norms is not None
    latest = visits.drop_duplicates("subject", keep="last").reset_index(drop=True)
    extra_sd, (youngest, oldest) = _with_unknowns(norms, latest, extra_sd), reach(span)
    z = norms.z_scores(sites.transform(latest), extra_sd=extra_sd)
    z[~latest["age"].between(youngest, oldest)] = np.nan
    z[:, np.isinf(norms.sd_)] = np.nan

    first, last = visits.groupby("subject", sort=False)["age"].first(), latest["age"]
    start = np.clip(first.to_numpy() - 15, span[0], max(span[0], span[1] - 20))
    end = np.clip(last.to_numpy() + 15, min(span[0] + 20, span[1]), span[1])
    ages = np.linspace(np.minimum(start, first), np.maximum(end, last), 9).clip(youngest, oldest)
    columns = [features.index(name) for name in shown]
    rest, curves = latest.drop(columns=features), []
    origin, step = (sites.restore(np.array(level), latest)[:, columns] for level in (0.0, 1.0))
    for age in ages:  # a z-score is linear in the value, so two values give every centile
        zero, one = (
            norms.z_scores(
                rest.assign(age=age).join(pd.DataFrame(level, rest.index, features)),
                extra_sd=extra_sd,
            )[:, columns]
            for level in (0.0, 1.0)
        )
        common = (ndtri(CENTILES / 100)[:, None, None] - zero) / (one - zero)
        curves.append(origin + common * (step - origin))
    values = on_latest_scanner(sites, visits)
    growth = [
        Growth(name, unit_of(name), values[name].to_numpy(), z[:, column], ages.T, own, span)
        for name, column, own in zip(shown, columns, np.array(curves).T, strict=True)
    ]
    return pd.DataFrame(z, pd.Index(latest["subject"]), features), growth
