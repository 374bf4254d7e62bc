"""Locally linear embedding, turned one way up and frozen (Seo 2019, 2.4, 2.5 and 2.7)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.manifold import locally_linear_embedding
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from morpho_utils.methods.neighbors import query_neighbors
from morpho_utils.methods.umap_map import Embedding, PCAMap


def reconstruction_weights(
    X: np.ndarray, fitted: np.ndarray, indices: np.ndarray, *, reg: float = 1e-3
) -> np.ndarray:
    """Find the weights, summing to one, that best rebuild each row from `fitted[indices]`.

    Weights can be negative. `reg` is scikit-learn's: it keeps them unique when there are more
    neighbours than features.

    Examples
    --------
    >>> ends = np.array([[0.0], [4.0]])
    >>> reconstruction_weights(np.array([[1.0]]), ends, np.array([[0, 1]])).round(2).tolist()
    [[0.75, 0.25]]
    """
    weights, k = np.empty(indices.shape), indices.shape[1]
    with threadpool_limits(1):  # on matrices this small, threads only wait for each other
        for block in gen_batches(len(X), 256):
            offsets = fitted[indices[block]] - X[block, None]
            gram = offsets @ offsets.transpose(0, 2, 1)
            trace = np.trace(gram, axis1=1, axis2=2)
            gram += reg * np.where(trace > 0, trace, 1)[:, None, None] * np.eye(k)
            weights[block] = np.linalg.solve(gram, np.ones(k))
    return weights / weights.sum(axis=1, keepdims=True)


def _oriented(layout: np.ndarray, rows: np.ndarray, y: ArrayLike | None) -> np.ndarray:
    """Turn a layout so that the data's main gradient runs to the right and a V opens upward."""
    labels = None if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
    rise = PCAMap(n_components=1).fit(rows, labels).embedding_[:, 0] @ layout
    angle = np.arctan2(rise[1], rise[0])
    across, up = (layout @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
    return np.column_stack([across, up if across**2 @ up >= 0 else -up])


class LLEMap(Embedding):
    """A plane in which each row is the same blend of its neighbours as it is in the data.

    The layout is scikit-learn's `LocallyLinearEmbedding` up to a rotation, which LLE leaves free,
    and is scaled so that each axis has a standard deviation of one.

    Parameters
    ----------
    n_neighbors : int, default 16
        Not counting the row itself.
    max_rows : int, default 2000
        With more rows, a sample of this many makes the map and the rest are placed on it, so
        that memory stays linear.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, 2)
    anchors_ : array of int
        The numbers of the rows that made the map.
    rows_, groups_ : arrays
        Those rows and their people. They are participant data.
    """

    def __init__(
        self, *, n_neighbors: int = 16, max_rows: int = 2000, random_state: int = 0
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the map. `y` only flips it, so that higher labels lie to the right."""
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=4, ensure_min_features=2)
        order = np.random.default_rng(self.random_state).permutation(len(rows))
        self.anchors_, rest = np.sort(order[: self.max_rows]), order[self.max_rows :]
        self.rows_ = rows[self.anchors_]
        self.groups_ = None if groups is None else np.asarray(groups, str)[self.anchors_]
        k = min(self.n_neighbors, len(self.rows_) - 1)
        layout = locally_linear_embedding(
            self.rows_, n_neighbors=k, n_components=2, eigen_solver="dense"
        )[0]
        layout = layout - layout.mean(axis=0)
        labels = None if y is None else np.asarray(y)[self.anchors_]
        self.embedding_ = np.zeros((len(rows), 2))
        layout = _oriented(layout, self.rows_, labels)
        self.embedding_[self.anchors_] = layout / layout.std(axis=0)
        if len(rest):
            self.embedding_[rest] = self.interpolate(rows[rest], self.embedding_)
        return self

    def interpolate(
        self, X: ArrayLike, values: ArrayLike, *, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Blend `values`, one per fitted row, by each new row's reconstruction weights.

        With `groups` here and in `fit`, nobody is their own neighbour. The paper allows it.
        """
        rows = np.asarray(X, dtype=float)
        indices = query_neighbors(
            self.rows_,
            rows,
            n_neighbors=self.n_neighbors,
            fitted_groups=self.groups_,
            groups=groups,
        ).indices
        weights = reconstruction_weights(rows, self.rows_, indices)
        return np.einsum("nk,nk...->n...", weights, np.asarray(values)[self.anchors_][indices])

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place each row at the blend of its neighbours' positions."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return self.interpolate(rows, self.embedding_, groups=groups)
