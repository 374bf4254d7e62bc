"""Kruskal-Wallis tests between clusters, with effect sizes and Dunn's post-hoc comparisons."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.multitest import multipletests

MIN_ROWS = 5  # the chi-squared approximation needs about this many in each cluster


def _mean_ranks(variables: pd.DataFrame, clusters: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give each cluster's size and mean rank, in SDs from the overall mean, for each variable.

    A cluster that is too small to be tested on a variable has a size of zero there.
    """
    kept = clusters >= 0
    values, cluster = pd.DataFrame(variables.to_numpy(float)[kept]), clusters[kept]
    sizes = values.groupby(cluster).count()
    ranks = values.where(sizes.loc[cluster].to_numpy() >= MIN_ROWS).rank()
    by_cluster = ((ranks - ranks.mean()) / ranks.std()).groupby(cluster)  # this SD allows for ties
    return by_cluster.count(), by_cluster.mean()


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
    for category in ["all"] if within is None else np.unique(categories):
        inside = categories == category
        sizes, means = _mean_ranks(variables[inside], clusters[inside])
        found = {
            "n_clusters": (sizes > 0).sum(),
            "rows": sizes.sum(),
            "H": (sizes * means**2).sum(),
        }
        tests.append(pd.DataFrame({"category": category, "variable": variables.columns, **found}))
    table = pd.concat(tests).query("n_clusters > 1")
    table["p"] = stats.chi2.sf(table["H"], table["n_clusters"] - 1)
    table["epsilon_squared"] = table["H"] / (table["rows"] - 1)
    table["p_bonferroni"] = (table["p"] * len(table)).clip(upper=1)
    return table.sort_values("epsilon_squared", ascending=False, ignore_index=True)


def dunn_table(values: ArrayLike, clusters: ArrayLike) -> pd.DataFrame:
    """Compare every pair of clusters by Dunn's test: `first`, `second`, `z`, `p` and `p_holm`."""
    counts, ranks = _mean_ranks(pd.DataFrame(np.asarray(values, float)), np.asarray(clusters))
    names = counts.index[counts[0] > 0].to_numpy()
    sizes, means = counts[0][names].to_numpy(), ranks[0][names].to_numpy()
    a, b = np.triu_indices(len(names), 1)
    z = (means[a] - means[b]) / np.sqrt(1 / sizes[a] + 1 / sizes[b])
    p = 2 * stats.norm.sf(np.abs(z))
    holm = multipletests(p, method="holm")[1] if len(p) else p
    return pd.DataFrame({"first": names[a], "second": names[b], "z": z, "p": p, "p_holm": holm})
