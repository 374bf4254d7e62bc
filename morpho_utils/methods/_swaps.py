"""The loops of same-size k-means, compiled: cross-validation runs them thousands of times.

Rows are held as columns, sorted by cluster, so that each pass reads memory in order. Cluster `c`
has the columns from `edges[c]` to `edges[c + 1]`.
"""

import numba
import numpy as np


@numba.njit(cache=True, fastmath=True)
def _along(columns: np.ndarray, start: int, stop: int, direction: np.ndarray) -> tuple:
    """Say how far each member lies in a direction, and how far the furthest does."""
    reach = np.zeros(stop - start)
    for axis, step in enumerate(direction):
        values = columns[axis, start:stop]
        for i in range(len(reach)):
            reach[i] += step * values[i]
    furthest = reach[0]
    for i in range(len(reach)):
        furthest = max(furthest, reach[i])
    return reach, furthest


@numba.njit(cache=True)
def _keenest(reach: np.ndarray, least: float) -> np.ndarray:
    """List the members that reach beyond `least`, furthest first."""
    keen, count = np.empty(len(reach), np.int64), 0
    for i in range(len(reach)):
        if reach[i] > least:
            keen[count] = i
            count += 1
    return keen[:count][np.argsort(-reach[keen[:count]])]


@numba.njit(cache=True)
def _swap(columns: np.ndarray, order: np.ndarray, edges: np.ndarray, centres: np.ndarray) -> int:
    """Exchange members between each pair of clusters, best first, while that lowers inertia.

    An exchange saves twice the sum of how far each of the two lies towards the other's centre.
    """
    n_swaps = 0
    for a in range(len(centres)):
        for b in range(a):
            of_a, best_a = _along(columns, edges[a], edges[a + 1], centres[b] - centres[a])
            of_b, best_b = _along(columns, edges[b], edges[b + 1], centres[a] - centres[b])
            if best_a + best_b <= 1e-12:
                continue
            keen_a, keen_b = _keenest(of_a, -best_b), _keenest(of_b, -best_a)
            for rank in range(min(len(keen_a), len(keen_b))):
                if of_a[keen_a[rank]] + of_b[keen_b[rank]] <= 1e-12:
                    break
                i, j = edges[a] + keen_a[rank], edges[b] + keen_b[rank]
                order[i], order[j] = order[j], order[i]
                for axis in range(len(columns)):
                    columns[axis, i], columns[axis, j] = columns[axis, j], columns[axis, i]
                n_swaps += 1
    return n_swaps


@numba.njit(cache=True, fastmath=True)
def refine(columns: np.ndarray, order: np.ndarray, edges: np.ndarray, max_iter: int) -> tuple:
    """Alternate moving centres and swapping members. Return the centres and the iterations.

    `columns` and `order`, their row numbers, change in place.
    """
    centres = np.zeros((len(edges) - 1, len(columns)))
    n_iter = 0
    while True:
        for c in range(len(centres)):
            for axis in range(len(columns)):
                values, total = columns[axis, edges[c] : edges[c + 1]], 0.0
                for i in range(len(values)):
                    total += values[i]
                centres[c, axis] = total / len(values)
        n_iter += 1
        if n_iter >= max_iter or _swap(columns, order, edges, centres) == 0:
            return centres, n_iter
