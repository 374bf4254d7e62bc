"""What a healthy brain is expected to measure, and how far a scan is from that."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morpho_utils.errors import MorphoError, suggest
from morpho_utils.methods.covariates import Levels, as_terms, learn_levels

COVARIATES = ("sex", "eTIV", "surface_holes")
MIN_PEOPLE = 10


def own_covariates(covariates: Sequence[str]) -> list[str]:
    """Pick out those that are not built in."""
    return [name for name in covariates if name not in ("age", *COVARIATES)]


def _terms(visits: pd.DataFrame, covariates: Sequence[str], levels: Levels) -> pd.DataFrame:
    """Turn covariates into regression terms. One that the table lacks is missing throughout."""
    given = visits.reindex(columns=["age", *COVARIATES])
    decades = (given["age"].astype(float) - 60) / 10
    terms = {
        "age": {"age": decades, "age_squared": decades**2},
        "sex": {"male": given["sex"].astype(object).map({"F": 0.0, "M": 1.0}).astype(float)},
        "eTIV": {"eTIV_litres": given["eTIV"].astype(float) / 1e6},
        "surface_holes": {"log_holes": np.log1p(given["surface_holes"].astype(float))},
    }
    chosen = {name: term for one in covariates for name, term in terms.get(one, {}).items()}
    return as_terms(visits, own_covariates(covariates), levels).assign(**chosen)


def _least_squares(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Regress every column of `values` on the design, each on the rows where it is known."""
    coef = np.zeros((design.shape[1], values.shape[1]))
    known = np.isfinite(values)
    patterns: dict[bytes, list[int]] = {}
    for column, rows in enumerate(known.T):
        patterns.setdefault(rows.tobytes(), []).append(column)
    for columns in patterns.values():  # columns with the same gaps share one fit
        rows = known[:, columns[0]]
        if rows.any():
            coef[:, columns] = np.linalg.lstsq(design[rows], values[np.ix_(rows, columns)])[0]
    return coef


def _log_variance(squares: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Fit the logarithm of each column's variance, by gamma regressions of squared residuals.

    Squares are noisy, so each feature is pulled towards the slopes that all share.
    """

    def fit(values: np.ndarray, prior: np.ndarray, precision: float) -> np.ndarray:
        coef = np.zeros((design.shape[1], values.shape[1])) + prior
        ridge = np.diag([0, *[precision] * (design.shape[1] - 1)])
        inverse = np.linalg.inv(design.T @ design + ridge)
        for _ in range(12):
            excess = np.nan_to_num(values * np.exp(-design @ coef) - 1)
            coef += (inverse @ (design.T @ excess - ridge @ (coef - prior))).clip(-0.5, 0.5)
        return coef

    pooled = np.where(np.isnan(squares), 1, squares).mean(axis=1, keepdims=True)
    return fit(squares, fit(pooled, np.zeros(1), 20), 200)


class NormativeScores(TransformerMixin, BaseEstimator):
    """Z-scores from one linear regression per feature, in the manner of NOMIS.

    Lamontagne-Caron 2023 ("Image processing") adjust for sex, head size and image quality, and
    leave age in. NOMIS itself has polynomial terms and reads the images; this model is linear,
    and takes the number of surface holes for image quality.

    Parameters
    ----------
    features : list of str
    covariates : sequence of str
        Any columns, numeric or categorical. "age" enters as a quadratic and "surface_holes" as a
        logarithm. One that is constant, or missing in more than half the fitted rows, is left
        out. Where a row lacks one, the fitted mean stands in.
    precomputed : bool
        The features are z-scores already, and pass through unchanged.

    Attributes
    ----------
    terms_ : list of str
    coef_ : array of shape (1 + n_terms, n_features)
        The mean, then the slope on each centred term.
    sd_ : array of shape (n_features,)
        Residual standard deviations.
    spread_ : array of shape (3, n_features) or None
        With age as a covariate, a quadratic in it for the logarithm of the variance over `sd_**2`.
    ages_ : array of shape (2,) or None
        The range of ages beyond which that spread is held constant.
    """

    def __init__(
        self,
        features: Sequence[str],
        *,
        covariates: Sequence[str] = COVARIATES,
        precomputed: bool = False,
    ) -> None:
        self.features = features
        self.covariates = covariates
        self.precomputed = precomputed

    def fit(self, visits: pd.DataFrame, y: None = None) -> Self:
        """Fit on a table with the features and covariates, usually one row per healthy person."""
        if len(visits) < MIN_PEOPLE:
            raise MorphoError(
                f"Normative scores need at least {MIN_PEOPLE} people to learn from, and there are "
                f"{len(visits)}. Use a larger cohort or reference."
            )
        self.levels_ = learn_levels(visits, own_covariates(self.covariates))
        terms = _terms(visits, () if self.precomputed else self.covariates, self.levels_)
        terms = terms.loc[:, (terms.notna().mean() >= 0.5) & (terms.std() > 0)]
        self.terms_, self.centre_ = list(terms.columns), terms.mean().to_numpy(dtype=float)
        values, design = self._values(visits), self.design(visits)
        self.coef_, self.sd_ = np.zeros((1, values.shape[1])), np.ones(values.shape[1])
        if not self.precomputed:
            self.coef_ = _least_squares(values, design)
            freedom = np.maximum(np.isfinite(values).sum(axis=0) - design.shape[1], 1)
            sd = np.sqrt(np.nansum((values - design @ self.coef_) ** 2, axis=0) / freedom)
            # A feature that does not vary says nothing: an infinite SD scores it zero for all.
            self.sd_ = np.where(sd > 1e-9 * np.abs(self.coef_[0]), sd, np.inf)
        self.spread_ = self.ages_ = None
        if "age" in self.terms_:
            self.ages_ = visits["age"].quantile([0.005, 0.995]).to_numpy()
            # Capped at five SDs, or one failed scan would set the spread at its age.
            squares = np.minimum(self.residuals(visits) ** 2, 25)
            squares[:, np.isinf(self.sd_)] = np.nan
            self.spread_ = _log_variance(squares, self._age_curve(visits))
        return self

    def _age_curve(self, visits: pd.DataFrame) -> np.ndarray:
        assert self.ages_ is not None
        along = np.nan_to_num(np.interp(visits["age"].to_numpy(float), self.ages_, [-1.7, 1.7]))
        return np.column_stack([np.ones(len(along)), along, along**2 - 1])

    def _values(self, visits: pd.DataFrame) -> np.ndarray:
        for name in (name for name in self.features if name not in visits):
            raise MorphoError(f"There is no column {name!r}. {suggest(name, map(str, visits))}")
        return visits[list(self.features)].to_numpy(dtype=float)

    def design(self, visits: pd.DataFrame) -> np.ndarray:
        """Build the design matrix: a constant, then the centred terms."""
        terms = _terms(visits, self.covariates, self.levels_)[self.terms_].to_numpy(dtype=float)
        return np.column_stack([np.ones(len(visits)), np.nan_to_num(terms - self.centre_)])

    def expected(self, visits: pd.DataFrame) -> np.ndarray:
        """Predict each feature from the covariates."""
        check_is_fitted(self)
        return self.design(visits) @ self.coef_

    def residuals(self, visits: pd.DataFrame) -> np.ndarray:
        """Give the distance from the expected value in units of `sd_`, whatever the age."""
        return (self._values(visits) - self.expected(visits)) / self.sd_

    def z_scores(self, visits: pd.DataFrame, *, extra_sd: np.ndarray | float = 0) -> np.ndarray:
        """Score visits, (n_visits, n_features). What was not measured stays missing.

        `extra_sd`, in units of `sd_`, is added to the healthy spread.
        """
        variance = 1 if self.spread_ is None else np.exp(self._age_curve(visits) @ self.spread_)
        return self.residuals(visits) / np.sqrt(variance + extra_sd**2)

    def transform(self, visits: pd.DataFrame) -> np.ndarray:
        """Score visits for a map: what was not measured counts as average, zero."""
        return np.nan_to_num(self.z_scores(visits))


def _shrink(z: np.ndarray, common_variance: float) -> np.ndarray:
    """Pull a mean of z-scores towards zero, as far as its sampling error warrants.

    Empirical Bayes, in two parts because regions are correlated: the shift that all features
    share, and each feature's departure from it. Real sites differ by a few tenths of an SD in
    both, which is the floor on the prior.
    """
    offset = z.mean(axis=0)
    shrunk = np.zeros_like(offset)
    shared = np.full_like(offset, offset.mean())
    for part, variance in ((shared, common_variance), (offset - shared, 1 - common_variance)):
        noise = variance / len(z)
        prior = max(float(np.mean(part**2)) - noise, 0.3**2)
        shrunk += part * prior / (prior + noise)
    return shrunk


class SiteOffsets(TransformerMixin, BaseEstimator):
    """Remove what a scanner adds to each feature, and keep what age does.

    Sites recruit at different ages, so centring each site would remove ageing too. The offsets
    are therefore estimated in a regression that holds age, sex, head size and any further
    `covariates` fixed.

    Attributes
    ----------
    offsets_ : dict of str to array of shape (n_features,)
        In the features' units. A site that is not listed passes through unchanged.
    scales_ : dict of str to float
        For adapted sites, how much wider their controls spread than the fitted ones.
    controls_ : dict of str to int
        The number of healthy people behind each offset.
    for_age_ : NormativeScores
        Norms for age, sex and head size on the common scale. With under ten healthy people
        there are none, and no offsets either.
    """

    def __init__(self, features: Sequence[str], *, covariates: Sequence[str] = ()) -> None:
        self.features = features
        self.covariates = covariates

    def fit(self, healthy: pd.DataFrame, y: None = None) -> Self:
        """Fit on one row per healthy person. Sites under ten people get shrunken offsets."""
        norms = NormativeScores(self.features, covariates=("age", "sex", "eTIV", *self.covariates))
        sizes = healthy["site"].value_counts().sort_index()
        large = sizes[sizes >= MIN_PEOPLE]
        self.offsets_: dict[str, np.ndarray] = {}
        self.scales_: dict[str, float] = {}
        self.controls_ = {str(site): int(n) for site, n in sizes.items()}
        self.for_age_: NormativeScores | None = None
        self.common_variance_ = 0.5
        if len(healthy) < MIN_PEOPLE:
            return self
        if len(large):
            rows = healthy[healthy["site"].isin(large.index)]
            at_site = rows["site"].to_numpy(dtype=str)[:, None] == large.index.to_numpy(dtype=str)
            design = np.column_stack([at_site, norms.fit(healthy).design(rows)[:, 1:]])
            means = _least_squares(rows[list(self.features)].to_numpy(float), design)[: len(large)]
            measured = at_site.T.astype(float) @ rows[list(self.features)].notna().to_numpy()
            centre = (means * measured).sum(axis=0) / np.maximum(measured.sum(axis=0), 1)
            offsets = np.where(measured > 0, means - centre, 0)
            self.offsets_ = dict(zip(map(str, large.index), offsets, strict=True))
        self.for_age_ = norms.fit(self.transform(healthy))
        z = np.nan_to_num(norms.residuals(self.transform(healthy)))
        self.common_variance_ = float(np.clip(z.mean(axis=1).var(), 0.05, 0.95))
        for site in sizes.index.difference(large.index):
            self.offsets_[site] = self._offset(z[(healthy["site"] == site).to_numpy()], norms)
        return self

    def _offset(self, z: np.ndarray, norms: NormativeScores) -> np.ndarray:
        return _shrink(z, self.common_variance_) * np.nan_to_num(norms.sd_, posinf=0)

    def adapt(self, controls: pd.DataFrame, *, sites: Any = None) -> Self:
        """Return a copy that also knows new sites, from one row per healthy control.

        All the controls together give an offset and a scale, which absorb other software or
        another protocol. Each site then departs from that as far as its own controls support.

        Parameters
        ----------
        sites : list of str, optional
            The sites to adapt, by default those of the controls. One without controls gets the
            pooled offset.
        """
        adapted = deepcopy(self)
        sites = sorted(set(controls["site"] if sites is None else sites))
        controls = controls[controls["site"].isin(sites)]
        if (norms := self.for_age_) is None:
            raise MorphoError("This map was fitted with too few healthy people to be adapted.")
        z = np.nan_to_num(norms.residuals(controls))
        # The prior counts as ten controls who spread exactly as the fitted ones do.
        spread = ((z - z.mean(axis=0)) ** 2).mean(axis=1).sum()
        scale = float(np.sqrt((spread + MIN_PEOPLE) / (len(z) - 1 + MIN_PEOPLE)))
        pooled = self._offset(z, norms)
        rest = (z - pooled / norms.sd_) / scale
        for site in sites:
            own = rest[(controls["site"] == site).to_numpy()]
            departure = scale * self._offset(own, norms) if 0 < len(own) < len(z) else 0
            adapted.offsets_[site] = pooled + departure
            adapted.scales_[site], adapted.controls_[site] = scale, len(own)
        return adapted

    def transform(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Return the table with its features moved onto the common scale."""
        features = [name for name in self.features if name in visits]
        values = visits.reindex(columns=list(self.features)).to_numpy(dtype=float, copy=True)
        expected = self.for_age_.expected(visits) if self.for_age_ and self.scales_ else values
        for site, rows in visits.groupby("site", observed=True).indices.items():
            values[rows] -= self.offsets_.get(site, 0)
            if site in self.scales_:
                values[rows] = expected[rows] + (values[rows] - expected[rows]) / self.scales_[site]
        moved = pd.DataFrame(values, index=visits.index, columns=list(self.features))[features]
        return pd.concat([visits.drop(columns=features), moved], axis="columns")[visits.columns]

    def restore(self, values: np.ndarray, visits: pd.DataFrame) -> np.ndarray:
        """Move values, (..., n_visits, n_features), from the common scale to each visit's own."""
        features, rest = list(self.features), visits.drop(columns=list(self.features))
        zero, one = (
            self.transform(rest.join(pd.DataFrame(level, rest.index, features)))[
                features
            ].to_numpy()
            for level in (0.0, 1.0)
        )
        return (values - zero) / (one - zero)
