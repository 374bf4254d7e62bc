import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.methods.kernel_svm import KernelSVM


@parametrize_with_checks([KernelSVM()])
def test_estimator_checks(estimator, check):
    check(estimator)


def blobs(sizes, n_features=2):
    return make_blobs(sizes, n_features, cluster_std=3, center_box=(-5, 5), random_state=0)


@pytest.mark.parametrize("sizes", [[200, 50], [200, 100, 50, 20]])
@pytest.mark.parametrize("balanced", [False, True])
def test_few_rows_give_scikit_learns_answer(sizes, balanced):
    X, y = blobs(sizes)
    exact = SVC(class_weight="balanced" if balanced else None).fit(X, y)
    np.testing.assert_array_equal(
        KernelSVM(balanced=balanced).fit(X, y).predict(X), exact.predict(X)
    )


@pytest.mark.parametrize("n_features", [2, 6])
@pytest.mark.parametrize("sharpness", [10, 100, 1000])
def test_a_narrow_kernel_keeps_the_rows_that_it_answers_from(n_features, sharpness):
    X, y = blobs([2000, 800, 200], n_features)
    ours = KernelSVM(sharpness=sharpness, max_rows=1200).fit(X, y)
    exact = SVC(gamma=sharpness / (n_features * X.var())).fit(X, y)
    assert np.mean(ours.predict(X) == exact.predict(X)) > 0.98


@pytest.mark.parametrize(("n_features", "agreement"), [(2, 0.98), (6, 0.95)])
def test_many_rows_are_summarised_with_little_change(n_features, agreement):
    X, y = blobs([2000, 800, 200], n_features)
    ours = KernelSVM(max_rows=1200).fit(X, y)
    exact = SVC().fit(X, y)
    assert len(ours.support_vectors_) < 0.7 * len(exact.support_vectors_)
    assert np.mean(ours.predict(X) == exact.predict(X)) > agreement
