"""The loops of same-size k-means, compiled: cross-validation runs them thousands of times."""

import numba
import numpy as np


@numba.njit(cache=True)
def _squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squared = np.zeros((len(X), len(centres)))
    for i in range(len(X)):
        for c in range(len(centres)):
            for j in range(X.shape[1]):
                squared[i, c] += (X[i, j] - centres[c, j]) ** 2
    return squared


@numba.njit(cache=True)
def _swap(squared: np.ndarray, labels: np.ndarray) -> int:
    """Exchange members between each pair of clusters, best first, while that lowers inertia."""
    n_clusters = squared.shape[1]
    order = np.argsort(labels, kind="mergesort")
    edges = np.searchsorted(labels[order], np.arange(n_clusters + 1))
    n_swaps = 0
    for a in range(n_clusters):
        for b in range(a):
            in_a, in_b = order[edges[a] : edges[a + 1]], order[edges[b] : edges[b + 1]]
            gain_a, gain_b = np.empty(len(in_a)), np.empty(len(in_b))
            for i, row in enumerate(in_a):
                gain_a[i] = squared[row, a] - squared[row, b]
            for i, row in enumerate(in_b):
                gain_b[i] = squared[row, b] - squared[row, a]
            keen_a = np.flatnonzero(gain_a > -gain_b.max())
            keen_b = np.flatnonzero(gain_b > -gain_a.max())
            keen_a, keen_b = (
                keen_a[np.argsort(-gain_a[keen_a])],
                keen_b[np.argsort(-gain_b[keen_b])],
            )
            for rank in range(min(len(keen_a), len(keen_b))):
                i, j = keen_a[rank], keen_b[rank]
                if gain_a[i] + gain_b[j] <= 1e-12:
                    break
                labels[in_a[i]], labels[in_b[j]] = b, a
                in_a[i], in_b[j] = in_b[j], in_a[i]
                n_swaps += 1
    return n_swaps


@numba.njit(cache=True)
def refine(X: np.ndarray, labels: np.ndarray, n_clusters: int, max_iter: int) -> tuple:
    """Alternate moving centres and swapping members, in place. Return centres and iterations."""
    centres = np.zeros((n_clusters, X.shape[1]))
    n_iter = 0
    while True:
        centres[:] = 0
        sizes = np.bincount(labels)
        for i in range(len(X)):
            for j in range(X.shape[1]):
                centres[labels[i], j] += X[i, j] / sizes[labels[i]]
        n_iter += 1
        if n_iter >= max_iter or _swap(_squared_distances(X, centres), labels) == 0:
            return centres, n_iter
