"""Adjusted differences between two groups, for many measurements at once."""

import numpy as np
import pandas as pd
from scipy import linalg, stats

FEWEST = 5
COLUMNS = ["value", "low", "high", "p", "difference", "difference low", "difference high"]


def _fit(y: np.ndarray, case: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Give `COLUMNS` for each column of `y`, by the Frisch-Waugh-Lovell theorem."""
    basis = linalg.orth(np.column_stack([np.ones(len(y)), terms]))
    contrast = case - basis @ (basis.T @ case)
    size, freedom = contrast @ contrast, len(y) - basis.shape[1] - 1
    if size < 1e-6 or freedom < FEWEST:  # the other terms already tell who is who
        return np.full((y.shape[1], len(COLUMNS)), np.nan)
    difference = contrast @ y / size
    residual = y - basis @ (basis.T @ y) - np.outer(contrast, difference)
    # Someone alone at their site has a leverage of one, and no say in the difference.
    free = np.maximum(1 - (basis**2).sum(axis=1) - contrast**2 / size, 1e-6)
    error = np.sqrt((contrast / size / free) ** 2 @ residual**2)
    sd = np.sqrt((residual**2).sum(axis=0) / freedom)
    sd[sd <= 1e-10 * np.abs(y).max(axis=0)] = np.nan
    error[np.isnan(sd)] = np.nan
    d, t = difference / sd, stats.t.ppf(0.975, freedom)
    margin = t * np.sqrt((error / sd) ** 2 + d**2 / (2 * freedom))
    p = 2 * stats.t.sf(np.abs(difference) / error, freedom)
    return np.column_stack(
        [d, d - margin, d + margin, p, difference, difference - t * error, difference + t * error]
    )


def adjusted_effects(values: pd.DataFrame, case: pd.Series, terms: pd.DataFrame) -> pd.DataFrame:
    """Regress each measurement on the group and the `terms`, in the people who have it.

    The standard errors are HC3, as in statsmodels, so the groups may differ in spread. Measurements
    with the same gaps share one decomposition, which is why statsmodels is not called for each.

    Parameters
    ----------
    values : DataFrame of shape (n_people, n_features)
    case : boolean Series of shape (n_people,)
    terms : DataFrame of shape (n_people, n_terms)
        Numbers with no gaps.

    Returns
    -------
    DataFrame
        For each `feature`, the smallest `p` first: the `difference` of cases from the others in its
        own units, and as a `value` in residual SDs (an adjusted Cohen's d), with 95% intervals;
        Benjamini and Hochberg's `q`; and `people`. With under five in a group, these are missing.
    """
    y, is_case, design = values.to_numpy(float), case.to_numpy(bool), terms.to_numpy(float)
    known, found = np.isfinite(y), np.full((y.shape[1], len(COLUMNS)), np.nan)
    fewest = np.minimum(known[is_case].sum(axis=0), known[~is_case].sum(axis=0))
    patterns = pd.factorize(pd.Series([column.tobytes() for column in known.T]))[0]
    for pattern in np.unique(patterns[fewest >= FEWEST]):
        columns = np.flatnonzero(patterns == pattern)
        rows = known[:, columns[0]]
        found[columns] = _fit(y[np.ix_(rows, columns)], is_case[rows].astype(float), design[rows])
    table = pd.DataFrame(found, pd.Index(values.columns, name="feature"), COLUMNS)
    table.insert(4, "q", np.nan)
    if (tested := table["p"].notna()).any():
        table.loc[tested, "q"] = stats.false_discovery_control(table["p"][tested])
    table = table.assign(people=known.sum(axis=0), fewest=fewest)
    return table.sort_values("p", kind="stable").reset_index()
