"""Laplacian eigenmaps by a sparse solver, with a rule for new rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.methods.graphs import connected_graph
from morpho_utils.methods.neighbors import Neighbors, find_neighbors, query_neighbors
from morpho_utils.methods.umap_map import Embedding


class SpectralMap(Embedding):
    """The two smoothest non-constant functions on the neighbour graph.

    This is scikit-learn's `SpectralEmbedding`, solved by Lanczos iteration on the normalised
    adjacency instead of by factorising the Laplacian.

    Parameters
    ----------
    n_neighbors : int, default 130
        Counting the row itself, and at most a quarter of the rows. The paper gives none.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, 2)
    rows_ : array of shape (n_rows, n_features)
        The fitted rows. They are participant data.
    """

    def __init__(self, *, n_neighbors: int = 130, random_state: int = 0) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, *, neighbors: Neighbors | None = None) -> Self:
        """Fit the map. `neighbors` is a wider search of X, to save repeating it."""
        self.rows_ = validate_data(self, X, dtype=np.float64, ensure_min_samples=4, copy=True)
        n_rows = len(self.rows_)
        self.n_neighbors_ = width = min(self.n_neighbors, max(2, n_rows // 4))
        near = (neighbors or find_neighbors(self.rows_, n_neighbors=width)).first(width)
        links = connected_graph(self.rows_, near).sign() - sparse.eye_array(n_rows)
        links = (links + links.T) / 2
        scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
        start = np.random.default_rng(self.random_state).normal(size=n_rows)
        values, vectors = eigsh(scale @ links @ scale, k=3, which="LA", v0=start, tol=1e-8)
        layout = scale @ vectors[:, [1, 0]]  # the largest eigenvalue's is constant
        self.eigenvalues_ = values[[1, 0]]
        signs = np.sign(layout[np.abs(layout).argmax(axis=0), [0, 1]])
        self.embedding_ = layout * signs / layout.std()
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place each row at its neighbours' mean over the eigenvalue: Nyström's extension."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        near = query_neighbors(self.rows_, rows, n_neighbors=self.n_neighbors_ - 1)
        return self.embedding_[near.indices].mean(axis=1) / self.eigenvalues_
