import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.methods.neighbors import (
    RangeCheck,
    find_neighbors,
    membership_weights,
    query_neighbors,
)
from morpho_utils.methods.umap_map import PCAMap, UMAPMap, sweep_neighbors

RNG = np.random.default_rng(0)
AGE = RNG.uniform(20, 90, 300)
X = -AGE[:, None] / 20 + RNG.normal(size=(300, 12))
NEW = -RNG.uniform(20, 90, (40, 1)) / 20 + RNG.normal(size=(40, 12))
PEOPLE = np.repeat(np.arange(100), 3).astype(str)


@pytest.fixture(scope="module")
def fitted():
    return UMAPMap().fit(X, AGE, groups=PEOPLE)


@parametrize_with_checks([UMAPMap(n_epochs=20), PCAMap()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_neighbours_match_all_pairs():
    distances = cdist(X, X)
    found = find_neighbors(X, n_neighbors=8)
    np.testing.assert_array_equal(found.indices, distances.argsort(axis=1)[:, :8])
    np.testing.assert_allclose(found.distances, np.sort(distances, axis=1)[:, :8], atol=1e-5)


def test_a_person_is_never_their_own_neighbour():
    found = query_neighbors(X, X, n_neighbors=5, fitted_groups=PEOPLE, groups=PEOPLE)
    distances = np.where(PEOPLE[:, None] == PEOPLE, np.inf, cdist(X, X))
    np.testing.assert_array_equal(found.indices, distances.argsort(axis=1)[:, :5])


def test_weights_by_hand():
    # Four weights must sum to log2(4) = 2: the nearest has 1, and the three others 1/3 each.
    weights = membership_weights(np.array([[1.0, 2, 2, 2]]))
    np.testing.assert_allclose(weights, [[1 / 2, 1 / 6, 1 / 6, 1 / 6]], atol=1e-5)


@given(st.lists(st.integers(0, 39), min_size=1, max_size=60))
def test_a_scan_lands_in_one_place_in_any_batch(fitted, rows):
    np.testing.assert_array_equal(fitted.transform(NEW[rows]), fitted.transform(NEW)[rows])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_map_lies_on_its_principal_axes_with_age_to_the_right(sign):
    embedding = UMAPMap().fit(X, sign * AGE).embedding_
    covariance = np.cov(embedding.T)
    assert abs(covariance[0, 1]) < 1e-8 and covariance[0, 0] > covariance[1, 1]
    assert sign * np.corrcoef(embedding[:, 0], AGE)[0, 1] > 0.9


def test_the_layout_does_not_depend_on_the_number_of_threads():
    import numba

    rows = np.random.default_rng(1).normal(size=(4500, 6))
    many = UMAPMap(n_epochs=30).fit(rows).embedding_
    before = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        np.testing.assert_array_equal(UMAPMap(n_epochs=30).fit(rows).embedding_, many)
    finally:
        numba.set_num_threads(before)


def test_the_papers_optimiser_gives_another_layout_with_the_same_axis(fitted):
    paper = UMAPMap(optimizer="paper").fit(X, AGE).embedding_
    assert 0.9 < np.corrcoef(paper[:, 0], fitted.embedding_[:, 0])[0, 1] < 0.9999


def test_a_sweep_gives_the_maps_of_separate_fits(fitted):
    layouts = sweep_neighbors(UMAPMap(), X, AGE, [5, 20, 1000])
    assert list(layouts) == [5, 20]
    np.testing.assert_allclose(layouts[20], fitted.embedding_, atol=1e-5)


def test_pca_matches_scikit_learn_up_to_sign():
    ours, theirs = PCAMap().fit(X).transform(NEW), PCA(2).fit(X).transform(NEW)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-9)


def test_only_remote_rows_are_out_of_range():
    limits = RangeCheck().fit(X, groups=PEOPLE)
    assert limits.predict(NEW).mean() <= 0.05
    assert limits.predict(NEW + np.r_[15, np.zeros(11)]).all()
