"""Turn covariates, numeric or categorical, into the terms of a regression."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from morpho_utils.errors import MorphoError, suggest

Levels = Mapping[str, list[str]]


def learn_levels(visits: pd.DataFrame, names: Sequence[str]) -> dict[str, list[str]]:
    """List the categories of each column that is not numeric, the commonest first."""
    for name in (name for name in names if name not in visits):
        raise MorphoError(f"There is no covariate {name!r}. {suggest(name, map(str, visits))}")
    return {
        name: list(visits[name].dropna().astype(str).sort_values().value_counts().index)
        for name in names
        if not pd.api.types.is_numeric_dtype(visits[name])
    }


def as_terms(visits: pd.DataFrame, names: Sequence[str], levels: Levels) -> pd.DataFrame:
    """Give numbers as they are, and each category but the first as a column of 0 and 1.

    A blank, an absent column and an unfamiliar category are all missing.
    """
    given, terms = visits.reindex(columns=list(dict.fromkeys(names))), {}
    if levels.keys().isdisjoint(names):
        return given.astype(float)
    for name in names:
        if name in levels:
            text = given[name].astype(str)
            for level in levels[name][1:]:
                terms[f"{name}: {level}"] = np.where(text.isin(levels[name]), text == level, np.nan)
        else:
            terms[name] = given[name].to_numpy(float)
    return pd.DataFrame(terms, index=visits.index)


class StandardTerms(TransformerMixin, BaseEstimator):
    """Regression terms with a mean of 0 and an SD of 1, in which gaps stay gaps.

    Parameters
    ----------
    covariates : sequence of str
        Any columns. One that is constant, absent, or missing in over half the rows is left out.
        "surface_holes" enters as a logarithm.

    Attributes
    ----------
    used_ : list of str
        The covariates that were not left out.
    """

    def __init__(self, covariates: Sequence[str]) -> None:
        self.covariates = covariates

    def fit(self, visits: pd.DataFrame, y: None = None) -> Self:
        """Learn the categories, means and SDs."""
        given = visits.reindex(columns=list(dict.fromkeys(self.covariates)))
        self.used_ = list(given.columns[(given.notna().mean() >= 0.5) & (given.nunique() > 1)])
        self.levels_ = learn_levels(visits, self.used_)
        terms = self._terms(visits)
        self.mean_, self.sd_ = terms.mean(), terms.std()
        return self

    def _terms(self, visits: pd.DataFrame) -> pd.DataFrame:
        terms = as_terms(visits, self.used_, self.levels_)
        return terms.assign(**np.log1p(terms.filter(["surface_holes"])))

    def transform(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give the terms, on the same index."""
        return (self._terms(visits) - self.mean_) / self.sd_
