"""Turn covariates, numeric or categorical, into the terms of a regression."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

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
    given, terms = visits.reindex(columns=list(names)), {}
    for name in names:
        if name in levels:
            text = given[name].astype(str)
            for level in levels[name][1:]:
                terms[f"{name}: {level}"] = np.where(text.isin(levels[name]), text == level, np.nan)
        else:
            terms[name] = given[name].astype(float)
    return pd.DataFrame(terms, index=visits.index)
