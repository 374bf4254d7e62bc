import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import _sigmoid_calibration
from sklearn.datasets import make_circles
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.errors import MorphoError
from morpho_utils.methods.calibrated_svm import CalibratedSVM, platt


def two_clouds(n_rows, seed, share=0.3):
    """Return rows, labels and the true probability of the label."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < share
    X = rng.normal(size=(n_rows, 5)) + y[:, None] * [2, 0, 0, 0, 0]
    return X, y, expit(2 * X[:, 0] - 2 + np.log(share / (1 - share)))


@parametrize_with_checks([CalibratedSVM(n_splits=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_margins_are_scikit_learns():
    X, y, _ = two_clouds(200, 0)
    svm = CalibratedSVM().fit(X, y)
    margins = SVC(C=svm.machine_.C, gamma=svm.machine_.gamma_).fit(X, y).decision_function(X)
    expected = expit(svm.intercept_ + svm.slope_ * margins)
    np.testing.assert_allclose(svm.predict_proba(X)[:, 1], expected, atol=0.005)


@pytest.mark.parametrize("n_rows", [300, 1800])
def test_probabilities_are_near_the_truth(n_rows):
    new, _, truth = two_clouds(2000, 1)
    svm = CalibratedSVM().fit(*two_clouds(n_rows, 0)[:2])
    assert np.abs(svm.predict_proba(new)[:, 1] - truth).mean() < 0.05


def test_tuning_narrows_the_kernel_where_the_boundary_curves():
    X, y = make_circles(400, noise=0.05, random_state=0)
    svm = CalibratedSVM().fit(X[:200], y[:200])
    assert svm.machine_.sharpness >= 1
    assert roc_auc_score(y[200:], svm.decision_function(X[200:])) > 0.97


@pytest.mark.parametrize(("gap", "share"), [(1, 0.3), (30, 0.3), (30, 0.01), (3, 0.02)])
def test_platt_agrees_with_scikit_learn(gap, share):
    y = np.arange(1000) < 1000 * share
    margins = np.random.default_rng(0).normal(size=1000) + gap * y
    expected = -np.array(_sigmoid_calibration(margins, y))
    np.testing.assert_allclose(platt(margins, y)[:2], expected, rtol=1e-3)


def test_backward_margins_give_the_prevalence():
    y = np.arange(100) < 25
    slope, intercept, _ = platt(np.random.default_rng(0).normal(size=100) - y, y)
    assert (slope, expit(intercept)) == pytest.approx((0, 0.25), abs=0.01)


def test_one_class_is_refused():
    with pytest.raises(MorphoError, match="1 class"):
        CalibratedSVM().fit(np.eye(6), np.zeros(6))
