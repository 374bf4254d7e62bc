"""Scale brain measurements and keep those that differ by diagnosis (Seo 2019, 2.2 and 2.3)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.data.brain_features import is_volume
from morpho_utils.errors import MorphoError, suggest

ICV_CHOICES = ("volumes", "all", "none")


class ScaledFeatures(TransformerMixin, BaseEstimator):
    """Turn a table of visits into z-scores, after dividing by intracranial volume (`eTIV`).

    A missing value becomes the fitted mean, and a missing head size the fitted median.

    Parameters
    ----------
    features : list of str
    icv : {"volumes", "all", "none"}, default "volumes"
        What to divide. The paper divides all, which makes thickness depend on head size.
        `nWBV` is a fraction of the head already, so it is never divided.

    Examples
    --------
    >>> visits = pd.DataFrame({"Left-Amygdala": [1500, 1500], "eTIV": [1.4e6, 1.6e6]})
    >>> ScaledFeatures(["Left-Amygdala"]).fit_transform(visits).round(2).tolist()
    [[1.0], [-1.0]]
    """

    def __init__(self, features: Sequence[str], *, icv: str = "volumes") -> None:
        self.features = features
        self.icv = icv

    def _fractions(self, visits: pd.DataFrame) -> np.ndarray:
        values = visits.reindex(columns=list(self.features)).to_numpy(dtype=float, copy=True)
        if self.divided_.any():
            if "eTIV" not in visits:
                raise MorphoError(
                    "This map divides measurements by intracranial volume, and the cohort has "
                    "none. Add a column eTIV in mm³, or fit a map with `-p icv none`."
                )
            values[:, self.divided_] /= visits["eTIV"].fillna(self.head_size_).to_numpy()[:, None]
        return values

    def fit(self, visits: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Learn each feature's mean and standard deviation."""
        if self.icv not in ICV_CHOICES:
            raise MorphoError(f"icv cannot be {self.icv!r}. {suggest(self.icv, ICV_CHOICES)}")
        divide = {"volumes": is_volume, "all": "nWBV".__ne__, "none": lambda name: False}[self.icv]
        self.divided_ = np.array([divide(name) for name in self.features])
        self.head_size_ = float(visits["eTIV"].median()) if "eTIV" in visits else np.nan
        values = np.ma.masked_invalid(self._fractions(visits))
        self.mean_, spread = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
        self.sd_ = np.where(spread > 1e-12 * np.abs(self.mean_), spread, np.inf)
        return self

    def transform(self, visits: pd.DataFrame) -> np.ndarray:
        """Give z-scores, (n_visits, n_features)."""
        check_is_fitted(self)
        z = (self._fractions(visits) - self.mean_) / self.sd_
        return np.where(np.isfinite(z), z, 0)


def intraclass_correlation(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Estimate, for each column, the share of its variance that lies between the groups in `y`.

    This is the one-way random-effects ICC(1) from the analysis of variance, with the usual
    effective group size for unequal groups. The paper names no estimator. It can be negative.

    Examples
    --------
    >>> intraclass_correlation([[1], [3], [5], [7]], ["a", "a", "b", "b"]).round(3).tolist()
    [0.778]
    """
    rows = np.asarray(X, dtype=float)
    _, group, sizes = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    n_rows, n_groups = len(rows), len(sizes)
    if not 1 < n_groups < n_rows:
        raise MorphoError(
            f"Screening needs two diagnoses, one of them with two people; it got {n_rows} "
            f"sample(s) in {n_groups} class(es). Add people of the missing diagnosis."
        )
    means = np.array([rows[group == number].mean(axis=0) for number in range(n_groups)])
    between = sizes @ (means - rows.mean(axis=0)) ** 2 / (n_groups - 1)
    within = ((rows - means[group]) ** 2).sum(axis=0) / (n_rows - n_groups)
    typical_size = (n_rows - sizes @ sizes / n_rows) / (n_groups - 1)
    total = between + (typical_size - 1) * within
    return np.divide(between - within, total, out=np.zeros_like(total), where=np.ptp(rows, 0) > 0)


class ICCScreen(SelectorMixin, BaseEstimator):
    """Keep the columns whose intraclass correlation with the diagnosis reaches a threshold.

    Parameters
    ----------
    threshold : float, default 0.1
    at_least : int, default 0
        If fewer pass, keep this many of the best. At 0, fewer than two is an error.

    Attributes
    ----------
    icc_ : array of shape (n_features,)
    """

    def __init__(self, *, threshold: float = 0.1, at_least: int = 0) -> None:
        self.threshold = threshold
        self.at_least = at_least

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score each column against the diagnoses `y`."""
        self.icc_ = intraclass_correlation(*validate_data(self, X, y, dtype=np.float64))
        self.support_ = self.icc_ >= self.threshold
        self.support_[np.argsort(-self.icc_, kind="stable")[: self.at_least]] = True
        if not self.at_least and self.support_.sum() < 2:
            raise MorphoError(
                f"Screening kept {self.support_.sum()} of {len(self.icc_)} features, and a map "
                f"needs two. A feature is kept if its intraclass correlation with the diagnosis "
                f"is at least {self.threshold:g}; the highest here is {self.icc_.max():.3f}. These "
                "measurements hardly differ between the groups: check that diagnoses and scans "
                "belong together, or lower icc_threshold."
            )
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
