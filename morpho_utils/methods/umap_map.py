"""Two-dimensional maps that are fitted once and then frozen as arrays."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from morpho_utils.methods.neighbors import Neighbors, find_neighbors, place, query_neighbors

SLIDER = (2, 3, 5, 10, 20, 50, 100)  # the numbers of neighbours that a figure steps through


_thread_pools = cache(ThreadpoolController)  # finding them takes as long as a small fit


def fit_umap(X: np.ndarray, **options: Any) -> np.ndarray:
    """Return `umap.UMAP(**options).fit_transform(X)`, the same on any number of threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="IProgress not found")  # we draw no widgets
        # We bring our own neighbours and never call UMAP.transform on these maps.
        warnings.filterwarnings("ignore", message=r"precomputed_knn\[2\]")
        import umap

        # BLAS threads change the last digits of the start, and UMAP magnifies those.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return umap.UMAP(**options).fit_transform(X)


def principal_axes(points: np.ndarray, n_components: int, rising: ArrayLike | None) -> np.ndarray:
    """Find the rotation, (n_columns, n_components), onto the principal axes of centred points.

    The first axis points the way that `rising` grows, where that is given. The other signs, which
    are arbitrary, are fixed so that each axis has its longer tail on the positive side.
    """
    if n_components <= len(points) < points.shape[1]:  # a wide table has a huge covariance
        axes = np.linalg.svd(points, full_matrices=False)[2][:n_components].T
    else:
        axes = np.linalg.eigh(points.T @ points)[1][:, ::-1][:, :n_components]
    rotated = points @ axes
    signs = (rotated**3).sum(axis=0)
    if rising is not None:
        values = np.asarray(rising, dtype=float)
        known = np.isfinite(values)
        if known.any():
            signs[0] = rotated[known, 0] @ (values[known] - values[known].mean())
    return axes * np.where(signs < 0, -1, 1)


class Embedding(TransformerMixin, BaseEstimator):
    """A map whose `fit` lays rows out as `embedding_`, and whose `transform` places new ones.

    Every `transform` takes `groups`, the person of each row. Where a map places by neighbours and
    was fitted with groups, nobody is then their own neighbour.
    """

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **options: Any) -> np.ndarray:
        """Fit, and return the layout itself. Placing the same rows afresh would blur it."""
        return self.fit(X, y, **options).embedding_


class UMAPMap(Embedding):
    """UMAP, rotated to its principal axes: the "t-UMAP" of Lamontagne-Caron 2023.

    Unlike the paper, new rows are not placed by `UMAP.transform`, whose result depends on the
    batch. Each goes to the weighted mean of its neighbours' positions.

    Parameters
    ----------
    n_neighbors, min_dist, n_components
        As in umap-learn. `n_neighbors` is capped at one less than the number of rows.
    optimizer : {"fast", "paper"}
        "fast" is umap-learn's current layout from a PCA start. "paper" is the layout of
        umap-learn 0.5, from a spectral start and with its own number of epochs.
    n_epochs : int
        Passes of the fast optimiser.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, n_components)
    rows_ : array of shape (n_rows, n_features)
        The fitted rows. They are participant data.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 20,
        min_dist: float = 0.0,
        n_components: int = 2,
        optimizer: str = "fast",
        n_epochs: int = 200,
        random_state: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.n_components = n_components
        self.optimizer = optimizer
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        neighbors: Neighbors | None = None,
    ) -> Self:
        """Fit the map.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : array of shape (n_rows,), optional
            Usually age. It only decides which end of the first axis is on the right.
        groups : array of shape (n_rows,), optional
            The person of each row, so that `transform` can skip a person's own scans.
        neighbors : Neighbors, optional
            A search of X at least `n_neighbors` wide, to save repeating it.
        """
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=4, copy=True)
        k = min(self.n_neighbors, len(rows) - 1)
        fast: dict[str, object] = {
            "compatibility_layout": False,
            "n_epochs": self.n_epochs,
            "init": "pca",
        }
        fast["n_jobs"] = 1 if len(rows) < 4000 else 4  # threads only slow a small table down
        if rows.shape[1] < self.n_components:
            fast["init"] = "random"
        paper: dict[str, object] = {"compatibility_layout": True, "n_jobs": 1}
        layout = fit_umap(
            rows.astype(np.float32),
            n_neighbors=k,
            min_dist=self.min_dist,
            n_components=self.n_components,
            precomputed_knn=tuple((neighbors or find_neighbors(rows, n_neighbors=k)).first(k)),
            random_state=self.random_state,
            **{"fast": fast, "paper": paper}[self.optimizer],
        ).astype(float)
        layout -= layout.mean(axis=0)
        self.embedding_ = layout @ principal_axes(layout, self.n_components, y)
        self.rows_ = rows
        self.groups_ = None if groups is None else np.asarray(groups, dtype=str)
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place rows, each on its own. With `groups`, never next to the same person's rows."""
        check_is_fitted(self)
        near = query_neighbors(
            self.rows_,
            validate_data(self, X, dtype=np.float64, reset=False),
            n_neighbors=self.n_neighbors,
            fitted_groups=self.groups_,
            groups=groups,
        )
        return place(near, self.embedding_)


class PCAMap(Embedding):
    """The first principal components, with the orientation and interface of `UMAPMap`."""

    def __init__(self, *, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the axes. `y` only orients the first; `groups` is not needed."""
        rows = validate_data(self, X, dtype=np.float64)
        self.mean_ = rows.mean(axis=0)
        self.axes_ = principal_axes(rows - self.mean_, self.n_components, y)
        self.embedding_ = (rows - self.mean_) @ self.axes_
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Project rows onto the axes."""
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) @ self.axes_


def sweep_neighbors(
    umap: UMAPMap, X: np.ndarray, y: ArrayLike | None, values: Iterable[int]
) -> dict[int, np.ndarray]:
    """Lay X out once for each `n_neighbors` that its size allows, from one neighbour search."""
    values = [k for k in values if k < len(X)]
    near = find_neighbors(X, n_neighbors=max(values))
    return {
        k: clone(umap).set_params(n_neighbors=k).fit(X, y, neighbors=near).embedding_
        for k in values
    }
