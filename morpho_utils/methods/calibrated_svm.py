"""A two-class RBF SVM that tunes itself and gives probabilities (Seo 2019, 2.6)."""

from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.errors import MorphoError
from morpho_utils.methods.kernel_svm import KernelSVM

COSTS = (0.25, 1.0, 4.0, 16.0)
SHARPNESS = (1 / 16, 1 / 4, 1.0, 4.0)  # times scikit-learn's default gamma
TUNING_ROWS, CALIBRATION_ROWS = 400, 1500


def _dealt(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw about `size` row numbers in the classes' proportions, one class after the other."""
    share = size / len(labels)
    members = (rng.permutation(np.flatnonzero(labels == label)) for label in (0, 1))
    return np.concatenate([rows[: max(10, round(share * len(rows)))] for rows in members])


def _held_out_margins(kernel: np.ndarray, y: np.ndarray, C: float, n_splits: int) -> np.ndarray:
    """Cross-validate on one kernel matrix. Rows come sorted by class, so folds are stratified."""
    fold, margins = np.arange(len(y)) % n_splits, np.empty(len(y))
    for number in np.unique(fold):
        train, test = np.flatnonzero(fold != number), fold == number
        machine = SVC(C=C, kernel="precomputed").fit(kernel[train].take(train, axis=1), y[train])
        support = kernel[test][:, train[machine.support_]]
        margins[test] = support @ machine.dual_coef_[0] + machine.intercept_[0]
    return margins


def platt(margins: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Fit Platt's sigmoid to held-out margins: its slope, intercept and log loss.

    The targets stop short of 0 and 1, so that perfectly separated classes get a finite slope.
    """
    n_cases = y.sum()
    target = np.where(y, (n_cases + 1) / (n_cases + 2), 1 / (len(y) - n_cases + 2))
    design = np.column_stack([(margins - margins.mean()) / (margins.std() or 1), np.ones(len(y))])
    beta = np.zeros(2)
    for _ in range(30):  # Newton's method
        p = expit(design @ beta)
        curvature = (design.T * p * (1 - p)) @ design + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design.T @ (target - p))
        beta += step
        if np.abs(step).max() < 1e-8:
            break
    if beta[0] < 0:  # held-out margins that run backwards are chance, not a reversed signal
        beta = np.array([0, np.log(target.mean() / (1 - target.mean()))])
    logit, slope = design @ beta, beta[0] / (margins.std() or 1)
    loss = -(target * log_expit(logit) + (1 - target) * log_expit(-logit)).mean()
    return float(slope), float(beta[1] - slope * margins.mean()), float(loss)


class CalibratedSVM(ClassifierMixin, BaseEstimator):
    """Choose an RBF SVM's cost and width by cross-validation, and turn margins into probabilities.

    The paper gives no grid or criterion. Starting from the middle of `COSTS` and `SHARPNESS`, each
    is moved in turn for as long as the held-out log loss falls. Tuning uses at most 400 rows and
    calibration 1,500; the machine itself learns from all. Give it one row per person.

    Parameters
    ----------
    n_splits : int, default 10

    Attributes
    ----------
    machine_ : KernelSVM
        Has the chosen `C` and `sharpness`. Its support vectors are participant data.
    slope_, intercept_ : float
        Platt's sigmoid, fitted on held-out margins.

    Examples
    --------
    >>> svm = CalibratedSVM().fit([[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1])
    >>> svm.predict([[1.5], [7.5]]).tolist()
    [0, 1]
    """

    def __init__(self, *, n_splits: int = 10, random_state: int = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def _tune(self, distances: np.ndarray, y: np.ndarray) -> tuple[float, float, np.ndarray]:
        """Walk downhill on the grid. Returns the sharpness, the cost and their held-out margins."""

        @cache
        def trial(sharpness: int, cost: int) -> tuple[float, np.ndarray]:
            if not (0 <= sharpness < len(SHARPNESS) and 0 <= cost < len(COSTS)):
                return np.inf, y
            kernel = np.exp(-SHARPNESS[sharpness] * distances)
            margins = _held_out_margins(kernel, y, COSTS[cost], self.n_splits)
            return platt(margins, y)[2], margins

        best = np.array([1, 1])
        for step in ([-1, 0], [1, 0], [0, -1], [0, 1]):
            while trial(*(best + step))[0] < trial(*best)[0]:
                best += step
        return SHARPNESS[best[0]], COSTS[best[1]], trial(*best)[1]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune, calibrate, and fit on all rows."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        classes, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) != 2 or sizes.min() < 2:
            raise MorphoError(
                "Only binary classification is supported, with at least two people in each "
                f"class; there are {len(classes)} class(es), and the smallest has {sizes.min()}."
            )
        self.classes_ = np.array(classes.tolist())
        rng = np.random.default_rng(self.random_state)
        unit = rows.shape[1] * (rows.var() or 1)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            some = _dealt(labels, TUNING_ROWS, rng)
            distances = euclidean_distances(rows[some], squared=True) / unit
            sharpness, C, margins = self._tune(distances, labels[some])
            if len(some) < len(rows):
                some = _dealt(labels, CALIBRATION_ROWS, rng)
                kernel = rbf_kernel(rows[some], gamma=sharpness / unit)
                margins = _held_out_margins(kernel, labels[some], C, 5)
        self.slope_, self.intercept_, _ = platt(margins, labels[some])
        machine = KernelSVM(C=C, sharpness=sharpness, random_state=self.random_state)
        self.machine_ = machine.fit(rows, labels)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Give the log odds of the second class."""
        check_is_fitted(self)
        rows, svm = validate_data(self, X, dtype=np.float64, reset=False), self.machine_
        for_first = svm.intercepts_ + np.concatenate(
            [
                rbf_kernel(rows[block], svm.support_vectors_, svm.gamma_) @ svm.coefficients_[:, 0]
                for block in gen_batches(len(rows), 512)
            ]
        )
        return self.intercept_ - self.slope_ * for_first

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each class's probability, (n_rows, 2), at the fitted rows' prevalence."""
        return expit(self.decision_function(X)[:, None] * [-1, 1])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the more probable class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
