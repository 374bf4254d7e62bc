"""Support vector machines with a narrow kernel, on more rows than one machine can take."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.metrics import pairwise_distances_argmin
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class TiledSVM(ClassifierMixin, BaseEstimator):
    """Cut the space into tiles by k-means, and fit scikit-learn's `SVC` within each.

    A narrow kernel answers from nearby rows, so little is lost, and the time is about linear in
    rows. Where no row is near, the answer is the tile's usual class and not the whole table's.

    Parameters
    ----------
    sharpness, balanced
        As in `KernelSVM`. The kernel's width and the classes' weights come from all the rows.
    tile_rows : int, default 1000
        The mean size of a tile.

    Examples
    --------
    >>> TiledSVM(tile_rows=2).fit([[0], [1], [5], [6]], list("aabb")).predict([[4]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        sharpness: float = 1.0,
        balanced: bool = False,
        tile_rows: int = 1000,
        random_state: int = 0,
    ) -> None:
        self.sharpness = sharpness
        self.balanced = balanced
        self.tile_rows = tile_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one machine for each tile."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        gamma = self.sharpness / (rows.shape[1] * (rows.var() or 1))
        weights = pd.Series(compute_sample_weight("balanced" if self.balanced else None, labels))
        # Identical rows cannot be parted, and would swell their tile: add up their weights.
        weights = weights.groupby([labels, *rows.T]).sum()
        labels = weights.index.get_level_values(0).to_numpy()
        rows = weights.index.to_frame().to_numpy()[:, 1:]
        n_tiles = -(-len(rows) // self.tile_rows)
        tiles = KMeans(n_tiles, max_iter=10, random_state=self.random_state).fit(rows)
        used = np.unique(tiles.labels_)
        self.centres_, self.machines_ = tiles.cluster_centers_[used], []
        for own in (tiles.labels_ == number for number in used):
            machine = SVC(gamma=gamma) if np.ptp(labels[own]) else DummyClassifier()
            self.machines_.append(machine.fit(rows[own], labels[own], sample_weight=weights[own]))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the answer of its own tile's machine."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        tile, labels = pairwise_distances_argmin(rows, self.centres_), np.zeros(len(rows), int)
        for number in np.unique(tile):
            labels[tile == number] = self.machines_[number].predict(rows[tile == number])
        return self.classes_[labels]
