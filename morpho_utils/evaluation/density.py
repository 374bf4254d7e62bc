"""DBSCAN over a grid of settings, scored as in van der Haar et al. 2023."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, rand_score

from morpho_utils.evaluation.fidelity import sample_rows

SAMPLED_DISTANCES = 5_000_000


def _labellings(
    points: np.ndarray, radius: float, min_samples: Sequence[int]
) -> Iterator[np.ndarray]:
    """Give scikit-learn's DBSCAN labels for each `min_samples`, from one search for neighbours."""
    # Filled-in visits coincide, and would multiply the pairs: search each position once.
    position = pd.DataFrame(points).groupby(list(range(points.shape[1])), sort=False).ngroup()
    _, first, copies = np.unique(position, return_index=True, return_counts=True)
    n = len(first)
    a, b = KDTree(points[first]).query_pairs(radius, output_type="ndarray").T
    crowd = copies + np.bincount(a, copies[b], n) + np.bincount(b, copies[a], n)
    for least in min_samples:
        core = crowd >= least
        core_a, core_b = core[a], core[b]
        inner = core_a & core_b
        links = sparse.coo_array((np.ones(inner.sum(), bool), (a[inner], b[inner])), (n, n))
        labels = np.full(n, n)
        labels[core] = pd.factorize(connected_components(links, directed=False)[1][core])[0]
        # A border point joins the first cluster that reaches it.
        for edge, inside, outside in ((core_a & ~core_b, a, b), (core_b & ~core_a, b, a)):
            np.minimum.at(labels, outside[edge], labels[inside[edge]])
        yield np.where(labels == n, -1, labels)[position]


def dbscan(points: np.ndarray, radius: float, min_samples: int) -> np.ndarray:
    """Give DBSCAN's labels. Noise is -1."""
    return next(_labellings(points, radius, [min_samples]))


def _silhouette(distances: np.ndarray, sample: np.ndarray, labels: np.ndarray) -> float:
    """Average the silhouettes of the sampled rows that are not noise, each against all rows."""
    members, judged = np.flatnonzero(labels >= 0), labels[sample] >= 0
    sizes, own = np.bincount(labels[members]), labels[sample][judged]
    if len(sizes) < 2 or not judged.any():
        return np.nan
    membership = sparse.csr_array(
        (np.ones(len(members)), (labels[members], members)), (len(sizes), len(labels))
    )
    totals, columns = (membership @ distances)[:, judged], np.arange(len(own))
    within = totals[own, columns] / np.maximum(sizes[own] - 1, 1)
    totals[own, columns] = np.inf
    between = (totals / sizes[:, None]).min(axis=0)
    return float(np.mean((sizes[own] > 1) * (between - within) / np.maximum(within, between)))


def best_setting(grid: pd.DataFrame, *, fewest: int = 2, most: float = np.inf) -> pd.DataFrame:
    """Pick the row of `dbscan_grid` with the best sum of silhouette and Rand index, as a table.

    Both scores can be won by not clustering, so settings that give two clusters or more, and leave
    under half of the rows as noise, come first. Among those, the ones with `fewest` to `most`
    clusters come first, or failing that the ones nearest to that range.
    """
    n_clusters = grid["n_clusters"]
    order = pd.DataFrame(
        {
            "unclustered": (n_clusters < 2) | (grid["noise"] >= 0.5),
            "off": (n_clusters - n_clusters.clip(fewest, max(fewest, most))).abs(),
            "loss": -(grid["silhouette"].fillna(-1) + grid["rand"]),
        }
    )
    return grid.loc[order.sort_values(list(order)).index[:1]]


def dbscan_grid(
    embedding: ArrayLike,
    truth: ArrayLike,
    *,
    n_neighbors: Sequence[int] = (5, 10, 20, 40, 80, 160),
    min_samples: Sequence[int] = (3, 10, 30),
) -> pd.DataFrame:
    """Cluster a map at each radius and minimum number of points, and score the clusters.

    Parameters
    ----------
    embedding : array of shape (n_rows, n_components)
    truth : array of shape (n_rows,)
        The labels that the Rand indices compare with. Noise counts as one more cluster.
    n_neighbors : sequence of int
        Maps differ in scale, so each radius is the one within which a row has, on average,
        about this many others.

    Returns
    -------
    DataFrame
        `n_neighbors`, `radius`, `min_samples`, `n_clusters`, `noise` (a share), `silhouette`
        (on the map, without noise; from a sample of rows above 2,200), `rand` and `adjusted_rand`.
    """
    points, truth = np.asarray(embedding, dtype=float), pd.factorize(np.asarray(truth))[0]
    sample = sample_rows(len(points), max(100, SAMPLED_DISTANCES // len(points)))
    distances = cdist(points, points[sample])
    apart = distances[distances > 0]
    radii = np.quantile(
        apart, np.minimum(np.divide(n_neighbors, len(points)), 1), method="midpoint"
    )
    return pd.DataFrame(
        {
            "n_neighbors": crowd,
            "radius": radius,
            "min_samples": least,
            "n_clusters": labels.max() + 1,
            "noise": np.mean(labels < 0),
            "silhouette": _silhouette(distances, sample, labels),
            "rand": rand_score(truth, labels),
            "adjusted_rand": adjusted_rand_score(truth, labels),
        }
        for crowd, radius in zip(n_neighbors, radii, strict=True)
        for least, labels in zip(min_samples, _labellings(points, radius, min_samples), strict=True)
    )
