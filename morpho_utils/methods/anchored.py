"""MDS and Isomap from a few hundred anchors, so that no step compares every pair of rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from sklearn.manifold import smacof
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.methods.graphs import connected_graph
from morpho_utils.methods.neighbors import Neighbors, find_neighbors, query_neighbors
from morpho_utils.methods.umap_map import Embedding

PLACEMENT_STEPS = 30
BLOCK_ROWS = 256


def classical_scaling(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve classical MDS on the anchors, as a rule that extends to any row.

    A row whose distances to the anchors are d goes to `(centre - d**2) @ axes`
    (the method of de Silva and Tenenbaum). Returns `centre` and `axes`.
    """
    squared = distances**2
    centre = squared.mean(axis=0)
    values, vectors = np.linalg.eigh((centre + centre[:, None] - squared - centre.mean()) / 2)
    values, vectors = values[:-3:-1], vectors[:, :-3:-1]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    flat = values <= 1e-10 * values[0]  # rows on a line have no second axis
    return centre, vectors / (2 * np.sqrt(np.where(flat, np.inf, values)))


def _draw(n_rows: int, n_anchors: int, random_state: int) -> np.ndarray:
    return np.sort(np.random.default_rng(random_state).permutation(n_rows)[:n_anchors])


class AnchoredMDS(Embedding):
    """Metric MDS in two dimensions: distances on the map should equal distances in the data.

    Stress is minimised among the anchors by SMACOF. Every row then moves to where its own
    distances to the anchors fit best. With no more rows than anchors, this is exact MDS.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, 2)
    anchors_ : array of shape (n_anchors, n_features)
        A random sample of the fitted rows. They are participant data.
    """

    def __init__(self, *, n_anchors: int = 600, random_state: int = 0) -> None:
        self.n_anchors = n_anchors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Lay out the anchors, then place all of X."""
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=4)
        self.anchors_ = rows[_draw(len(rows), self.n_anchors, self.random_state)]
        distances = cdist(self.anchors_, self.anchors_)
        self.centre_, self.axes_ = classical_scaling(distances)
        start = (self.centre_ - distances**2) @ self.axes_
        self.positions_ = smacof(distances, init=start, n_init=1, normalized_stress=False)[0]
        self.embedding_ = self.transform(X)
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place rows, each on its own."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.vstack([self._place(rows[block]) for block in gen_batches(len(rows), BLOCK_ROWS)])

    def _place(self, rows: np.ndarray) -> np.ndarray:
        wanted, fixed = euclidean_distances(rows, self.anchors_), self.positions_
        points = (self.centre_ - wanted**2) @ self.axes_
        for _ in range(PLACEMENT_STEPS):  # SMACOF's update, with the anchors held still
            ratio = wanted / np.maximum(cdist(points, fixed), 1e-6)
            pull = ratio.sum(axis=1, keepdims=True) * points - ratio @ fixed
            points = fixed.mean(axis=0) + pull / len(fixed)
        return points


class AnchoredIsomap(Embedding):
    """Isomap in two dimensions: classical MDS on distances measured along the neighbour graph.

    Paths are found from the anchors only. With no more rows than anchors, this is exact.

    Parameters
    ----------
    n_neighbors : int, default 30
        The paper gives none. This is more than the visits of one person, so paths link people.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, 2)
    rows_ : array of shape (n_rows, n_features)
        The fitted rows. They are participant data.
    paths_ : array of shape (n_rows, n_anchors)
    """

    def __init__(
        self, *, n_neighbors: int = 30, n_anchors: int = 200, random_state: int = 0
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_anchors = n_anchors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, *, neighbors: Neighbors | None = None) -> Self:
        """Fit the map. `neighbors` is a wider search of X, to save repeating it."""
        self.rows_ = validate_data(self, X, dtype=np.float64, ensure_min_samples=4, copy=True)
        width = self.n_neighbors + 1
        near = (neighbors or find_neighbors(self.rows_, n_neighbors=width)).first(width)
        graph = connected_graph(self.rows_, near)
        anchors = _draw(len(self.rows_), self.n_anchors, self.random_state)
        self.paths_ = dijkstra(graph.maximum(graph.T), indices=anchors).T.astype(np.float32, "C")
        self.centre_, self.axes_ = classical_scaling(self.paths_[anchors].astype(float))
        self.embedding_ = (self.centre_ - self.paths_**2) @ self.axes_
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place rows, each on its own, by the shortest paths through their neighbours."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        near = query_neighbors(self.rows_, rows, n_neighbors=self.n_neighbors)
        paths = np.full((len(rows), self.paths_.shape[1]), np.inf)
        for through, step in zip(near.indices.T, near.distances.T, strict=True):
            np.minimum(paths, self.paths_[through] + step[:, None], out=paths)
        return (self.centre_ - paths**2) @ self.axes_
