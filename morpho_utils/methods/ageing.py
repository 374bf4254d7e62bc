"""What one visit each can show: how old a person looks, and how ill."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.covariance import ledoit_wolf

from morpho_utils.data.diagnoses import MIN_PER_GROUP
from morpho_utils.errors import MorphoError
from morpho_utils.methods.normative import NormativeScores


class AgeingAndDisease(BaseEstimator):
    """Score each visit along the pattern of disease, and along that of healthy ageing.

    Both are shrinkage discriminants: a pattern, weighted by the inverse of healthy people's
    covariance. `stage` is in healthy standard deviations, for the person's age. `ageing` is the
    age that the measurements suggest. Nothing was seen to change, so there is no `pace`.

    Attributes
    ----------
    patterns_ : array of shape (2, n_features)
        In z-scores: the patients' mean departure, and the change in a year of healthy ageing.
    """

    axes = ("stage", "ageing")

    def __init__(self, features: Sequence[str], *, covariates: Sequence[str] = ("sex",)) -> None:
        self.features = features
        self.covariates = covariates

    def fit(self, visits: pd.DataFrame, y: ArrayLike) -> Self:
        """Fit on each person's first row with a `y`, which is zero for the unimpaired."""
        severity = pd.Series(np.asarray(y, dtype=float), visits.index).dropna()
        first = visits.loc[severity.index].drop_duplicates("subject")
        ill = severity[first.index] > 0
        if min(ill.sum(), (~ill).sum()) < MIN_PER_GROUP:
            raise MorphoError(
                "This map needs twenty people measured again after six months or, failing that, "
                f"{MIN_PER_GROUP} unimpaired and {MIN_PER_GROUP} impaired people."
            )
        healthy = first[~ill]
        self.norms_ = NormativeScores(self.features, covariates=("age", *self.covariates))
        self.covariance_ = ledoit_wolf(np.nan_to_num(self.norms_.fit(healthy).residuals(healthy)))[
            0
        ]
        self.covariance_ += 1e-6 * np.eye(len(self.features))
        older = self.norms_.expected(healthy.assign(age=healthy["age"] + 1))
        ageing = (older - self.norms_.expected(healthy)).mean(axis=0) / self.norms_.sd_
        disease = pd.DataFrame(self.norms_.residuals(first[ill])).mean().to_numpy()
        self.patterns_ = np.nan_to_num([disease, ageing])
        return self

    def describe(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give each visit its `stage` and `ageing`, from whichever measurements it has."""
        z, scores = self.norms_.residuals(visits), np.zeros((len(visits), 2))
        patterns, which = np.unique(np.isfinite(z), axis=0, return_inverse=True)
        for number, seen in enumerate(patterns):
            rows, own = which == number, self.patterns_[:, seen].T
            weights = np.linalg.solve(self.covariance_[np.ix_(seen, seen)], own)
            strength = (weights * own).sum(axis=0) + 1e-12
            scores[rows] = z[np.ix_(rows, seen)] @ weights / strength ** np.array([0.5, 1])
        stage, older = scores.T
        return pd.DataFrame({"stage": stage, "ageing": visits["age"] + older, "pace": np.nan})
