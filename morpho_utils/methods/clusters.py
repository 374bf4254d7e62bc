"""Divide a map into regions that hold the same number of scans."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.errors import MorphoError


class SameSizeKMeans(ClusterMixin, BaseEstimator):
    """K-means whose clusters differ in size by one row at most (Lamontagne-Caron 2023).

    As in the paper's "Clustering": start from k-means++, give each cluster its likeliest rows by
    the weight 1 - distance / largest distance, then improve until inertia stops falling. The
    paper leaves three things open. Here, improving means swapping pairs of rows; clusters are
    numbered along the first axis; and a new row goes to its nearest centre.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_rows,)
    inertia_ : float

    Examples
    --------
    >>> SameSizeKMeans(n_clusters=2).fit([[0], [1], [2], [9]]).labels_.tolist()
    [0, 0, 1, 1]
    """

    def __init__(self, *, n_clusters: int = 4, max_iter: int = 100, random_state: int = 0) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of X, (n_rows, n_features)."""
        from sklearn.cluster import kmeans_plusplus

        from morpho_utils.methods._swaps import refine

        rows = validate_data(self, X, dtype=np.float64)
        if len(rows) < self.n_clusters:
            raise MorphoError(
                f"{self.n_clusters} clusters need as many scans, and n_samples={len(rows)}. "
                "Lower n_clusters."
            )
        distances = cdist(
            rows, kmeans_plusplus(rows, self.n_clusters, random_state=self.random_state)[0]
        )
        weights = 1 - distances / np.maximum(distances.max(axis=1, keepdims=True), 1e-300)
        members, edges = np.arange(len(rows)), np.zeros(self.n_clusters + 1, dtype=np.int64)
        for cluster in range(self.n_clusters):
            free = members[edges[cluster] :]
            size = len(free) // (self.n_clusters - cluster)
            free[:] = free[np.argpartition(-weights[free, cluster], size - 1)]
            edges[cluster + 1] = edges[cluster] + size
        centres, self.n_iter_ = refine(rows[members].T.copy(), members, edges, self.max_iter)
        labels = np.empty(len(rows), dtype=np.int64)
        labels[members] = np.repeat(np.arange(self.n_clusters), np.diff(edges))
        order = np.argsort(centres[:, 0])
        self.cluster_centers_, self.labels_ = centres[order], np.argsort(order)[labels]
        self.inertia_ = float(((rows - centres[labels]) ** 2).sum())
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the number of its nearest centre."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return cdist(rows, self.cluster_centers_).argmin(axis=1)
