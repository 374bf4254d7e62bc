"""An RBF support vector machine that stays quick on many rows, frozen as arrays."""

from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

EXACT_ROWS = 1000
NARROW = 0.1  # a kernel that spans less than this share of the rows is narrow
CELL = 0.4  # the side of a cell, in standard deviations of the kernel


class KernelSVM(ClassifierMixin, BaseEstimator):
    """scikit-learn's `SVC`, on weighted summaries of the rows when there are over 1,000.

    Rows of one class that the kernel can hardly tell apart are merged into their mean. If more
    than `max_rows` remain, the largest classes are sampled, and weighted up to compensate. A
    narrow kernel answers from a few rows, which a sample would lose, so it may keep five times
    as many.

    Parameters
    ----------
    sharpness : float, default 1
        Multiplies scikit-learn's default gamma, "scale". At 100 the kernel is a tenth as wide.
    balanced : bool, default False
        Give every class the same total weight.

    Examples
    --------
    >>> KernelSVM().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[4]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        sharpness: float = 1.0,
        balanced: bool = False,
        max_rows: int = 6000,
        random_state: int = 0,
    ) -> None:
        self.C = C
        self.sharpness = sharpness
        self.balanced = balanced
        self.max_rows = max_rows
        self.random_state = random_state

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Compute exp(-gamma * squared distance), by one matrix product and in place."""
        left = np.c_[2 * a, -(a**2).sum(axis=1), -np.ones(len(a))]
        right = np.c_[b, np.ones(len(b)), (b**2).sum(axis=1)]
        exponent = (self.gamma_ * left) @ right.T
        exponent.clip(-60, 0, out=exponent)  # underflow is slow
        return np.exp(exponent, out=exponent)

    def _summarise(self, rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        """Reduce the rows to fewer, with their labels and how many each stands for."""
        if len(rows) <= EXACT_ROWS:
            return rows, labels, np.ones(len(rows))
        # A cell's diagonal grows with the dimension, so beyond four nothing is merged.
        cells = np.floor(rows * np.sqrt(2 * self.gamma_) / CELL).T
        keys = list(cells) if len(cells) <= 4 else [np.arange(len(rows))]
        merged = pd.DataFrame(rows).groupby([labels, *keys])
        means, counts = merged.mean(), merged.size().to_numpy(float)
        labels = means.index.get_level_values(0).to_numpy()
        sizes = np.bincount(labels)
        some = rows[:: len(rows) // 500]
        limit = self.max_rows * (5 if self._kernel(some, some).mean() < NARROW else 1)
        quotas = np.arange(1, sizes.max() + 1)
        quota = max(1, (np.minimum(quotas[:, None], sizes).sum(axis=1) <= limit).sum())
        luck = pd.Series(np.random.default_rng(self.random_state).random(len(labels)))
        kept = (luck.groupby(labels).rank() <= quota).to_numpy()
        share = np.bincount(labels[kept], counts[kept]) / np.bincount(labels, counts)
        return means.to_numpy()[kept], labels[kept], (counts / share[labels])[kept]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one machine for each pair of classes."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        self.classes_ = np.array(classes.tolist())
        self.gamma_ = float(self.sharpness / (rows.shape[1] * (rows.var() or 1)))
        class_weight = len(labels) / (len(classes) * np.bincount(labels))
        # On many rows, stopping early halves the time and changes a few answers in a thousand.
        tolerance = 0.001 if len(rows) <= EXACT_ROWS else 0.1
        rows, labels, weights = self._summarise(rows, labels)
        if self.balanced:
            weights = weights * class_weight[labels]
        # libsvm would recompute the kernel for each pair of classes. Ours takes up to 650 MB.
        whole = len(rows) <= 1.5 * self.max_rows
        with config_context(assume_finite=True):
            kernel = "precomputed" if whole else "rbf"
            machine = SVC(C=self.C, kernel=kernel, gamma=self.gamma_, tol=tolerance)
            machine.fit(self._kernel(rows, rows) if whole else rows, labels, sample_weight=weights)
        # scikit-learn packs the pairs' coefficients, and flips their sign if there is one pair.
        sign, owner = (-1 if len(classes) == 2 else 1), labels[machine.support_]
        self.pairs_ = np.array(list(combinations(range(len(classes)), 2)))
        self.coefficients_ = sign * np.column_stack(
            [
                machine.dual_coef_[b - 1] * (owner == a) + machine.dual_coef_[a] * (owner == b)
                for a, b in self.pairs_
            ]
        )
        self.support_vectors_ = rows[machine.support_]
        self.intercepts_ = sign * machine.intercept_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the class that wins the most pairs."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        margins = self.intercepts_ + np.vstack(
            [
                self._kernel(rows[block], self.support_vectors_) @ self.coefficients_
                for block in gen_batches(len(rows), 512)
            ]
        )
        winners = np.where(margins > 0, *self.pairs_.T)
        votes = [(winners == number).sum(axis=1) for number in range(len(self.classes_))]
        return self.classes_[np.argmax(votes, axis=0)]
