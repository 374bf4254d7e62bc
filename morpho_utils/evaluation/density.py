"""DBSCAN over a grid of settings, scored as in van der Haar et al. 2023."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score, rand_score

from morpho_utils.evaluation.fidelity import sample_rows

SAMPLED_DISTANCES = 5_000_000


def dbscan(points: np.ndarray, radius: float, min_samples: int) -> np.ndarray:
    """Give DBSCAN's labels. Noise is -1."""
    # Filled-in visits coincide, and would multiply the pairs: search each position once.
    position = pd.DataFrame(points).groupby(list(range(points.shape[1])), sort=False).ngroup()
    _, first, copies = np.unique(position, return_index=True, return_counts=True)
    clusters = DBSCAN(radius, min_samples=min_samples).fit(points[first], sample_weight=copies)
    return clusters.labels_[position]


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


def best_setting(grid: pd.DataFrame) -> pd.DataFrame:
    """Pick the row of `dbscan_grid` with the highest Rand index, as a table of one row.

    Where one class dominates, not clustering at all scores highest. So settings that give two
    clusters or more, and leave under half of the rows as noise, come first.
    """
    clustered = (grid["n_clusters"] > 1) & (grid["noise"] < 0.5)
    return grid.loc[[(grid["rand"] + clustered).idxmax()]]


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
        for least in min_samples
        for labels in [dbscan(points, radius, least)]
    )
