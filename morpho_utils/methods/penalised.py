"""A plain classifier for many measurements, of which few or many may matter."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.validation import check_is_fitted

from morpho_utils.methods.covariates import as_terms, learn_levels


class PenalisedScore(BaseEstimator):
    """Rank people by an elastic net, whose own cross-validation chooses how sparse to be.

    Each column becomes normal scores of its ranks among the fitted rows, so units, skew and
    outliers do not matter. A gap counts as the middle, so who was measured gives little away.
    The loss is least squares, which for two groups is penalised linear discriminant analysis: it
    ranks much as logistic regression does, and the whole path of penalties is quick.

    Attributes
    ----------
    coef_ : Series
        By term. It is zero for those that were dropped.
    """

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        """Fit on one row per person, of numbers or categories, and true or false outcomes."""
        self.columns_, case = list(X), np.asarray(y, dtype=bool)
        self.levels_ = learn_levels(X, self.columns_)
        terms = as_terms(X, self.columns_, self.levels_)
        self.sorted_ = [np.sort(one[~np.isnan(one)]) for one in terms.to_numpy(float).T]
        scores = self._normal_scores(terms)
        self.coef_ = pd.Series(0.0, terms.columns)
        n_splits = min(5, case.sum(), (~case).sum())
        if n_splits < 2 or not scores.any():
            return self
        folds = StratifiedKFold(n_splits, shuffle=True, random_state=self.random_state)
        splits = list(folds.split(scores, case))
        # The ridge-like path starts from a far heavier penalty, and so has further to go.
        nets = [
            ElasticNetCV(l1_ratio=ratio, eps=eps, alphas=12, cv=splits, tol=1e-3, max_iter=300)
            for ratio, eps in ((1.0, 0.02), (0.02, 0.005))
        ]
        with warnings.catch_warnings():  # at the lightest penalties; cross-validation judges those
            warnings.simplefilter("ignore", ConvergenceWarning)
            nets = [net.fit(scores, case.astype(float)) for net in nets]
        self.coef_[:] = min(nets, key=lambda net: net.mse_path_.mean(axis=-1).min()).coef_
        return self

    def _normal_scores(self, terms: pd.DataFrame) -> np.ndarray:
        values = terms.to_numpy(float)
        scores = np.zeros(values.shape, order="F")
        for column, (one, seen) in enumerate(zip(values.T, self.sorted_, strict=True)):
            rank = (np.searchsorted(seen, one) + np.searchsorted(seen, one, side="right")) / 2
            scores[:, column] = np.where(np.isnan(one), 0, ndtri((rank + 0.5) / (len(seen) + 1)))
        return scores

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        """Give a score that is higher for likelier cases. It is no probability."""
        check_is_fitted(self)
        return self._normal_scores(as_terms(X, self.columns_, self.levels_)) @ self.coef_.to_numpy()
