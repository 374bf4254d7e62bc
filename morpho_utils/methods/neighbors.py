"""Nearest neighbours, and the rule that places a new row among them."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors

EXACT_ROWS, TREE_COLUMNS = 30_000, 15


class Neighbors(NamedTuple):
    """Row numbers and distances, both (n_rows, n_neighbors), nearest first."""

    indices: np.ndarray
    distances: np.ndarray

    def first(self, n_neighbors: int) -> "Neighbors":
        """Keep the nearest few, so that one wide search serves many methods."""
        return Neighbors(*(np.ascontiguousarray(part[:, :n_neighbors]) for part in self))


def search_note(*tables: np.ndarray) -> str:
    """Give a sentence for a run's methods, if any of these tables is searched approximately."""
    large = any(len(X) > EXACT_ROWS and X.shape[1] > TREE_COLUMNS for X in tables)
    if not large:
        return ""
    return f" Maps of over {EXACT_ROWS:,} rows were fitted on approximate neighbours."


def _nearest(fitted: np.ndarray, X: np.ndarray, n_neighbors: int) -> Neighbors:
    """Search exactly, in memory linear in rows. Neither threads nor batches decide a tie."""
    if fitted.shape[1] <= TREE_COLUMNS:
        tree = NearestNeighbors(n_neighbors=n_neighbors, algorithm="kd_tree").fit(fitted)
        return Neighbors(*tree.kneighbors(X)[::-1])
    # Filled-in visits are often identical. One more column, just above rounding error, puts each
    # row a little further off than the one before, so that the earlier of two wins.
    centre = fitted.mean(axis=0)
    handicap = 1e-13 * fitted.var(axis=0).sum() * np.arange(len(fitted))
    search = NearestNeighbors(n_neighbors=n_neighbors, algorithm="brute")
    search.fit(np.column_stack([fitted - centre, np.sqrt(handicap)]))
    distances, indices = search.kneighbors(np.column_stack([X - centre, np.zeros(len(X))]))
    squared = (distances**2 - handicap[indices]).clip(min=0)
    return Neighbors(indices, np.sqrt(np.maximum.accumulate(squared, axis=1)))


def find_neighbors(X: ArrayLike, *, n_neighbors: int) -> Neighbors:
    """Find each row's neighbours in its own table. A row is its own first neighbour.

    The search is exact up to `EXACT_ROWS` rows, and for narrow tables, where a tree serves.
    Beyond that, comparing all pairs would take longer than any map, and pynndescent misses some.
    """
    X = np.asarray(X, dtype=float)
    rows, n_neighbors = np.arange(len(X)), min(n_neighbors, len(X))
    if search_note(X):
        from pynndescent import NNDescent

        # On one thread, since the result would depend on their number.
        near, distances = NNDescent(
            X, n_neighbors=n_neighbors, random_state=0, n_jobs=1
        ).neighbor_graph
    else:
        near, distances = _nearest(X, X, n_neighbors)
    # Among identical rows, a row need not come first in its own list, or be in it at all.
    near = np.where(near == rows[:, None], near[:, :1], near)
    near[:, 0], distances[:, 0] = rows, 0
    return Neighbors(near.astype(np.int32), distances.astype(np.float32))


def query_neighbors(
    fitted: np.ndarray,
    X: np.ndarray,
    *,
    n_neighbors: int,
    fitted_groups: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Neighbors:
    """Find the neighbours of new rows among fitted ones.

    Where both sets of groups are given, a row never has a neighbour from its own group: a
    person's scan is placed without that person's other scans.
    """
    own = 0
    if fitted_groups is not None and groups is not None:
        fitted_groups, groups = np.asarray(fitted_groups, str), np.asarray(groups, str)
        own = int(np.unique(fitted_groups, return_counts=True)[1].max())
    n_neighbors = max(1, min(n_neighbors, len(fitted) - own))
    indices = _nearest(fitted, X, min(n_neighbors + own, len(fitted))).indices
    # The search's matrix products round differently from batch to batch; these distances do not.
    distances = np.column_stack([np.linalg.norm(X - fitted[near], axis=1) for near in indices.T])
    if own:
        distances[np.asarray(fitted_groups)[indices] == np.asarray(groups)[:, None]] = np.inf
    order = np.lexsort((indices, distances))[:, :n_neighbors]
    return Neighbors(*(np.take_along_axis(part, order, axis=1) for part in (indices, distances)))


def recognise(
    fitted: np.ndarray, fitted_groups: np.ndarray, X: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Give each new row its person's name among the fitted rows, or "" for a stranger.

    IDs prove nothing, since two studies may use the same. A person is recognised from the first of
    their rows that is a fitted row. Where fitted people share rows, as they do on a few
    test scores, that proves nothing either, and everyone is a stranger.
    """
    owners = pd.DataFrame(fitted).assign(person=fitted_groups).drop_duplicates()
    if owners.drop(columns="person").duplicated().mean() > 0.01:
        return np.full(len(X), "")
    near = query_neighbors(fitted.astype(float), X, n_neighbors=1)
    names = pd.Series(fitted_groups[near.indices[:, 0]]).where(near.distances[:, 0] < 1e-5)
    return names.groupby(groups).ffill().fillna("").to_numpy(dtype=str)


def membership_weights(distances: np.ndarray) -> np.ndarray:
    """Weigh each row's neighbours as UMAP does, scaled to sum to one.

    The weight is exp(-(d - d_nearest) / sigma), with each row's sigma set so that its weights
    sum to log2(n_neighbors) before scaling (McInnes et al. 2018, doi:10.48550/arXiv.1802.03426).
    """
    excess = distances - distances[:, :1]
    unit = np.maximum(excess[:, -1:], 1e-12)
    target = np.log2(max(distances.shape[1], 2))
    low, high = np.full_like(unit, -12.0), np.full_like(unit, 4.0)
    for _ in range(24):  # bisection on log(sigma), the same number of steps for every row
        middle = (low + high) / 2
        weights = np.exp(-excess / (unit * np.exp(middle)))
        too_wide = weights.sum(axis=1, keepdims=True) > target
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    return weights / weights.sum(axis=1, keepdims=True)


def place(neighbors: Neighbors, embedding: np.ndarray) -> np.ndarray:
    """Put each row at the membership-weighted mean of its neighbours' positions."""
    weights = membership_weights(neighbors.distances)
    return (weights[:, :, None] * embedding[neighbors.indices]).sum(axis=1)


class RangeCheck(BaseEstimator):
    """Flag rows that are further from the fitted rows than nearly all of those are from each other.

    Parameters
    ----------
    quantile : float
        The share of fitted rows that count as in range.
    n_neighbors : int
        Remoteness is the mean distance to this many rows of other people.
    """

    def __init__(self, *, quantile: float = 0.995, n_neighbors: int = 5) -> None:
        self.quantile = quantile
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: None = None, *, groups: ArrayLike | None = None) -> Self:
        """Learn the limit from X, (n_rows, n_features), whose rows belong to `groups`."""
        self.rows_ = np.asarray(X, dtype=np.float32)
        self.groups_ = np.asarray(np.arange(len(self.rows_)) if groups is None else groups, str)
        some = slice(None, None, max(1, len(self.rows_) // 3000))
        remoteness = self.score_samples(self.rows_[some], groups=self.groups_[some])
        self.limit_ = float(np.quantile(remoteness, self.quantile))
        return self

    def score_samples(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Measure each row's remoteness."""
        near = query_neighbors(
            self.rows_.astype(float),
            np.asarray(X, dtype=float),
            n_neighbors=self.n_neighbors,
            fitted_groups=self.groups_,
            groups=groups,
        )
        return near.distances.mean(axis=1)

    def predict(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Say which rows are out of range."""
        return self.score_samples(X, groups=groups) > self.limit_
