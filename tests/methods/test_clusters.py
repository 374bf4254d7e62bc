import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils import MorphoError
from morpho_utils.methods.clusters import SameSizeKMeans


@parametrize_with_checks([SameSizeKMeans(n_clusters=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(st.integers(1, 8), st.integers(8, 120), st.integers(0, 99), st.booleans())
def test_sizes_differ_by_one_at_most(n_clusters, n_rows, seed, ties):
    X = np.random.default_rng(seed).exponential(size=(n_rows, 2))
    fitted = SameSizeKMeans(n_clusters=n_clusters).fit(X.round() if ties else X)
    assert np.ptp(np.bincount(fitted.labels_, minlength=n_clusters)) <= 1
    assert (np.diff(fitted.cluster_centers_[:, 0]) >= 0).all()


@pytest.mark.parametrize("n_clusters", [2, 3, 4, 6, 8])
@pytest.mark.parametrize("seed", range(3))
def test_close_to_the_optimal_balanced_assignment(n_clusters, seed):
    X = np.random.default_rng(seed).normal(size=(240, 2)) * [3, 1]
    fitted = SameSizeKMeans(n_clusters=n_clusters, random_state=seed).fit(X)
    seats = np.repeat(fitted.cluster_centers_, 240 // n_clusters, axis=0)
    cost = cdist(X, seats, "sqeuclidean")
    optimum = cost[linear_sum_assignment(cost)].sum()
    # Swapping pairs cannot make a move that needs three clusters at once.
    assert optimum - 1e-9 <= fitted.inertia_ <= optimum * (1.02 if n_clusters > 2 else 1 + 1e-9)


def test_too_few_rows():
    with pytest.raises(MorphoError, match="Lower n_clusters"):
        SameSizeKMeans().fit(np.eye(3))
