"""Kruskal-Wallis tests between clusters, with effect sizes and Dunn's post-hoc comparisons."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.multitest import multipletests

MIN_ROWS = 5  # the chi-squared approximation needs about this many in each cluster
KRUSKAL = ["category", "variable", "n_clusters", "rows", "H", "p", "epsilon_squared"]


def _mean_ranks(values: ArrayLike, clusters: ArrayLike) -> tuple[np.ndarray, ...]:
    """Give the testable clusters' names, sizes and mean ranks, in SDs from the overall mean."""
    values, clusters = np.asarray(values, dtype=float), np.asarray(clusters)
    known = ~np.isnan(values) & (clusters >= 0)
    known[known] = np.bincount(clusters[known])[clusters[known]] >= MIN_ROWS
    names, member, sizes = np.unique(clusters[known], return_inverse=True, return_counts=True)
    if len(names) < 2 or np.ptp(values[known]) == 0:
        return names[:0], sizes[:0], np.empty(0)
    ranks = stats.zscore(stats.rankdata(values[known]), ddof=1)  # this SD corrects for ties
    return names, sizes, np.bincount(member, ranks) / sizes


def kruskal_table(
    variables: pd.DataFrame, clusters: ArrayLike, *, within: ArrayLike | None = None
) -> pd.DataFrame:
    """Test whether each variable differs between clusters, inside each category of `within`.

    Noise (-1), missing values and clusters with under five rows are left out of a test. The rows
    are assumed independent, and the variables unused in making the clusters.

    Returns
    -------
    DataFrame
        Largest effect first: `category`, `variable`, `n_clusters`, `rows`, `H`, `p`,
        `epsilon_squared` (the share of the ranks' variance between clusters), and `p_bonferroni`,
        corrected for every test in the table.
    """
    clusters = np.asarray(clusters)
    categories = np.full(len(clusters), "all") if within is None else np.asarray(within)
    tests = []
    for category in np.unique(categories):
        inside = categories == category
        for name, values in variables[inside].items():
            _, sizes, means = _mean_ranks(values, clusters[inside])
            if len(sizes):
                h, n = sizes @ means**2, sizes.sum()
                p = stats.chi2.sf(h, len(sizes) - 1)
                tests.append((category, name, len(sizes), n, h, p, h / (n - 1)))
    table = pd.DataFrame(tests, columns=KRUSKAL)
    table["p_bonferroni"] = (table["p"] * len(table)).clip(upper=1)
    return table.sort_values("epsilon_squared", ascending=False, ignore_index=True)


def dunn_table(values: ArrayLike, clusters: ArrayLike) -> pd.DataFrame:
    """Compare every pair of clusters by Dunn's test: `first`, `second`, `z`, `p` and `p_holm`."""
    names, sizes, means = _mean_ranks(values, clusters)
    a, b = np.triu_indices(len(names), 1)
    z = (means[a] - means[b]) / np.sqrt(1 / sizes[a] + 1 / sizes[b])
    p = 2 * stats.norm.sf(np.abs(z))
    holm = multipletests(p, method="holm")[1] if len(p) else p
    return pd.DataFrame({"first": names[a], "second": names[b], "z": z, "p": p, "p_holm": holm})
