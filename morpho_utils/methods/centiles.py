"""Growth charts for any measurement: a mean and a spread that depend on age, site and more."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.validation import check_is_fitted

from morpho_utils.errors import MorphoError
from morpho_utils.methods.covariates import StandardTerms
from morpho_utils.methods.site_regression import SiteRegression, regress

MIN_PEOPLE = 15
N_KNOTS = 10
REACH = 0.3  # in root years: about 5 years at 70, and under 2 at 8
LOG_EVIDENCE = 5  # the gain in log-likelihood that it takes to leave the measured scale


class CentileModel(TransformerMixin, BaseEstimator):
    """Z-scores from a location-and-scale model of healthy people, in the manner of GAMLSS.

    The mean is a penalised spline in the square root of age, which bends more readily in childhood,
    plus the covariates and a random offset for each site. The logarithm of the variance has a
    quadratic in the same, the covariates, and a random effect of site; each feature is pulled
    towards what all share. A positive feature is modelled on a log scale if that fits better.

    What is unknown widens the spread: a site with few controls or none, or a missing covariate.
    A visit with no age, or one well outside the fitted ages, gets no score.

    Parameters
    ----------
    features : list of str
    covariates : sequence of str
        Columns besides `age` and `site`, numeric or categorical: see `StandardTerms`.

    Attributes
    ----------
    scored_ : boolean array of shape (n_features,)
        False for a feature that is constant, or known in under 15 people. Its scores are missing.
    logged_ : boolean array of shape (n_features,)
    ages_ : array of shape (2,) or None
        The youngest and oldest fitted ages. None if age is mostly missing or hardly varies.
    sites_ : Index
    terms_ : StandardTerms

    Examples
    --------
    >>> age = np.linspace(5, 90, 200)
    >>> size = np.log(age) + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> healthy = pd.DataFrame({"age": age, "site": "A", "size": size})
    >>> model = CentileModel(["size"], covariates=[]).fit(healthy)
    >>> model.transform(pd.DataFrame({"age": [40], "site": "A", "size": np.log(40) - 0.2})).round()
    array([[-2.]])
    """

    def __init__(self, features: Sequence[str], *, covariates: Sequence[str] = ("sex",)) -> None:
        self.features = features
        self.covariates = covariates

    def fit(self, healthy: pd.DataFrame, y: None = None) -> Self:
        """Fit on one row per healthy person, with `age`, `site`, covariates and features."""
        self.ages_ = None
        if healthy["age"].notna().mean() >= 0.5 and healthy["age"].nunique() > 2:
            healthy = healthy[healthy["age"].notna()]
            self.ages_ = healthy["age"].agg(["min", "max"]).to_numpy(float)
            self.spline_ = SplineTransformer(N_KNOTS, extrapolation="linear").fit([[-1], [1]])
        if len(healthy) < MIN_PEOPLE:
            raise MorphoError(
                f"Centiles need at least {MIN_PEOPLE} healthy people to learn from, and there are "
                f"{len(healthy)}. Use a larger cohort, or a reference."
            )
        self.terms_ = StandardTerms(self.covariates).fit(healthy)
        self.sites_ = pd.Index(healthy["site"].dropna().unique())
        measured = healthy[list(self.features)].astype(float)
        self.scored_ = ((measured.count() >= MIN_PEOPLE) & (measured.std() > 0)).to_numpy()
        self.logged_ = np.zeros(len(self.scored_), dtype=bool)
        if not self.scored_.any():
            raise MorphoError(
                f"No measurement varies among {MIN_PEOPLE} or more healthy people. "
                "`morpho data check` shows what was read."
            )
        values = measured.to_numpy()[:, self.scored_]
        site = self.sites_.get_indexer(healthy["site"]) % (len(self.sites_) + 1)
        design, bends = self._design(healthy)
        self._choose_scales(values, design, bends, site)
        known, scaled = np.isfinite(values), np.nan_to_num(self._scale(values))
        variance = np.ones_like(scaled)
        for _ in range(2):  # the second mean gives less weight to the noisier sites and ages
            self.mean_ = self._regress(scaled, known / variance, design, site, shrunk=bends)
            # A fitted residual is too small, by the share of itself that it explained.
            unexplained = np.clip(1 - self.mean_.variance(design, site) / variance, 0.05, 1)
            squares = (scaled - self.mean_.mean(design, site)) ** 2 / unexplained
            self._fit_spread(squares, known * unexplained, self._spread_design(healthy), site)
            variance = self._noise(healthy, site)
        self.shares_ = np.bincount(site, minlength=len(self.sites_) + 1) / len(site)
        return self

    def _regress(self, *data: np.ndarray, site_sd: float = 0.5, **options: Any) -> SiteRegression:
        n_sites = len(self.sites_) + 1  # the last stands for any other
        return regress(*data, n_sites=n_sites, site_sd=site_sd, **options)

    def _root_age(self, visits: pd.DataFrame) -> np.ndarray:
        """Give the root of age, from -1 to 1 over the fitted ages, (n_visits, 1)."""
        assert self.ages_ is not None
        low, high = np.sqrt(self.ages_)
        root = np.sqrt(visits[["age"]].to_numpy(float).clip(0))
        return np.nan_to_num(2 * (root - low) / (high - low) - 1)

    def _design(self, visits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean's terms, and flag those that bend its line in age."""
        plain = np.column_stack([np.ones(len(visits)), self.terms_.transform(visits).fillna(0)])
        if self.ages_ is None:
            return plain, np.zeros(plain.shape[1], dtype=bool)
        along = self._root_age(visits)
        basis = self.spline_.transform(along)
        # In these coordinates, a ridge penalty is the P-spline's penalty on second differences.
        bends = basis @ np.linalg.pinv(np.diff(np.eye(basis.shape[1]), 2, axis=0))
        design = np.column_stack([plain, along, bends])
        return design, np.arange(design.shape[1]) > plain.shape[1]

    def _spread_design(self, visits: pd.DataFrame) -> np.ndarray:
        terms = [np.ones(len(visits)), self.terms_.transform(visits).fillna(0).clip(-3, 3)]
        if self.ages_ is not None:
            along = self._root_age(visits).clip(-1, 1)
            terms += [2 * along, 3 * along**2 - 1]
        return np.column_stack(terms)

    def _choose_scales(
        self, values: np.ndarray, design: np.ndarray, bends: np.ndarray, site: np.ndarray
    ) -> None:
        """Choose the measured or the log scale by likelihood, and a unit near the residual SD."""
        known = np.isfinite(values)
        # asinh(x / floor) is a logarithm for ordinary values, and still finite for a patient's 0.
        self.floor_ = np.maximum(np.nanmedian(np.abs(values), axis=0) / 100, 1e-300)
        positive = np.nanmin(values, axis=0) > 0
        logs = np.where(positive, np.arcsinh(values / np.where(positive, self.floor_, 1)), values)
        units = []
        for one in (values, logs):
            spread = np.nanstd(one, axis=0)
            y = np.nan_to_num((one - np.nanmean(one, axis=0)) / spread)
            rough = self._regress(y, 2.0 * known, design, site, shrunk=bends, n_updates=2)
            squares = (known * (y - rough.mean(design, site)) ** 2).sum(axis=0)
            units.append(spread * np.sqrt(squares / known.sum(axis=0)).clip(1e-3))
        stretch = np.nansum(np.log(np.hypot(values, self.floor_)), axis=0)
        gain = known.sum(axis=0) * np.log(units[0] / units[1]) - stretch
        self.logged_[self.scored_] = logged = positive & (gain > LOG_EVIDENCE)
        self.origin_ = np.nanmean(np.where(logged, logs, values), axis=0)
        self.unit_ = np.where(logged, units[1], units[0])

    def _scale(self, values: np.ndarray) -> np.ndarray:
        values, logged = values.copy(), self.logged_[self.scored_]
        values[:, logged] = np.arcsinh(values[:, logged] / self.floor_[logged])
        return (values - self.origin_) / self.unit_

    def _fit_spread(
        self, squares: np.ndarray, weight: np.ndarray, design: np.ndarray, site: np.ndarray
    ) -> None:
        """Fit gamma regressions of the squared residuals: one for all features, then one each."""
        slopes = np.arange(design.shape[1]) > 0

        def gamma(values: np.ndarray, precision: np.ndarray, site_sd: float) -> SiteRegression:
            log = np.zeros_like(values)
            for _ in range(4):
                # Capped at five SDs, or one failed scan would set the spread at its site.
                working = log + np.minimum(values * np.exp(-log), 25) - 1
                data = working, precision, design, site
                fit = self._regress(*data, shrunk=slopes, site_sd=site_sd, pooled=True, n_updates=4)
                log = log + (fit.mean(design, site) - log).clip(-1, 1)
            return fit

        n_known = weight.sum(axis=1, keepdims=True)
        shared = (weight * np.minimum(squares, 25)).sum(axis=1, keepdims=True) / n_known.clip(1e-9)
        dispersion = np.clip(shared[n_known > 0].var(), 0.05, 2)  # 2 for one normal feature
        self.shared_spread_ = gamma(shared, n_known.clip(0, 1) / dispersion, 0.5)
        rest = squares * np.exp(-self.shared_spread_.mean(design, site))
        self.own_spread_ = gamma(rest, weight / 2, 0.1)

    def _noise(self, visits: pd.DataFrame, site: np.ndarray) -> np.ndarray:
        """Give the expected variance between healthy people, which doubt about it raises."""
        design, parts = self._spread_design(visits), (self.shared_spread_, self.own_spread_)
        log = sum(part.mean(design, site) + part.variance(design, site) / 2 for part in parts)
        return np.exp(np.clip(log, -10, 10))

    def covers(self, visits: pd.DataFrame) -> np.ndarray:
        """Flag the visits whose age is known, and within or near the fitted ages."""
        if self.ages_ is None:
            return np.ones(len(visits), dtype=bool)
        low, high = np.sqrt(self.ages_) + [-REACH, REACH]
        return visits["age"].between(max(low, 0) ** 2, high**2).to_numpy()

    def transform(self, visits: pd.DataFrame) -> np.ndarray:
        """Give z-scores, (n_visits, n_features). What was not measured stays missing."""
        check_is_fitted(self)
        design, _ = self._design(visits)
        site = self.sites_.get_indexer(visits["site"]) % (len(self.sites_) + 1)
        unknown = self.terms_.transform(visits).isna().to_numpy(float)
        variance = self._noise(visits, site) + self.mean_.variance(design, site)
        variance += unknown @ self.mean_.coef[:, 1 : 1 + unknown.shape[1]].T ** 2
        values = visits[list(self.features)].to_numpy(float)
        z = np.full(values.shape, np.nan)
        away = self._scale(values[:, self.scored_]) - self.mean_.mean(design, site)
        z[:, self.scored_] = away / np.sqrt(variance)
        z[~self.covers(visits)] = np.nan
        return z

    def value_at(self, feature: str, age: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Give the value that has each z-score at each age, for average covariates and site."""
        column = list(np.array(self.features)[self.scored_]).index(feature)
        typical = pd.DataFrame({"age": age})
        mean = self._design(typical)[0] @ self.mean_.coef[column]
        mean += self.mean_.offset[column] @ self.shares_
        log = sum(
            self._spread_design(typical) @ part.coef[row] + part.offset[row] @ self.shares_
            for part, row in ((self.shared_spread_, 0), (self.own_spread_, column))
        )
        value = self.origin_[column] + self.unit_[column] * (mean + z * np.exp(log / 2))
        logged = self.logged_[self.scored_][column]
        return self.floor_[column] * np.sinh(value) if logged else value
