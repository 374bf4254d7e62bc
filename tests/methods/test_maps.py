import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from morpho_utils.methods import LLEMap, TSNEMap, umap_map
from morpho_utils.methods.neighbors import (
    EXACT_ROWS,
    RangeCheck,
    find_neighbors,
    membership_weights,
    query_neighbors,
    search_note,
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


LAID_OUT = "fit_transform gives the layout, and transform places rows among their neighbours"


def exemptions(estimator):
    checks = ("check_transformer_general", "check_transformer_data_not_an_array")
    return {} if isinstance(estimator, PCAMap) else dict.fromkeys(checks, LAID_OUT)


@parametrize_with_checks([UMAPMap(n_epochs=20), PCAMap()], expected_failed_checks=exemptions)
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


def test_the_layout_does_not_depend_on_the_number_of_threads(monkeypatch):
    rows, used, layouts = np.random.default_rng(1).normal(size=(4500, 6)), [], []
    fit_umap, set_threads = umap_map.fit_umap, numba.set_num_threads
    monkeypatch.setattr(numba, "set_num_threads", lambda n: used.append(n) or set_threads(n))
    for n_jobs in (1, 2):
        used.clear()
        monkeypatch.setattr(
            umap_map, "fit_umap", lambda X, n=n_jobs, **o: fit_umap(X, **o | {"n_jobs": n})
        )
        layouts.append(UMAPMap(n_epochs=30).fit(rows).embedding_)
        assert used[0] == min(n_jobs, numba.config.NUMBA_NUM_THREADS)
    np.testing.assert_array_equal(*layouts)


def test_fit_transform_is_the_layout():
    for estimator in (UMAPMap(n_epochs=20), LLEMap(), TSNEMap(n_iter=20)):
        np.testing.assert_array_equal(estimator.fit_transform(X), estimator.embedding_)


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


@pytest.fixture(scope="module")
def large():
    """Just past the limit of the exact search, with copies of one row and some far outliers."""
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(EXACT_ROWS + 1, 20)) * np.geomspace(3, 0.5, 20)
    rows[100:140], rows[:5] = rows[100], rows[:5] + 1000
    return rows, find_neighbors(rows, n_neighbors=15)


def test_the_approximate_search_finds_nearly_all_true_neighbours(large):
    rows, near = large
    some = np.r_[:5, 100:140, 200 : len(rows) : 100]
    distances = cdist(rows[some], rows)
    true = np.take_along_axis(distances, near.indices[some], axis=1)
    np.testing.assert_allclose(near.distances[some], true, rtol=1e-5, atol=1e-4)
    found = true <= np.sort(distances, axis=1)[:, [14]]
    assert found.mean() > 0.95 and found[5:45].all() and found[:5, :5].all()


def test_the_approximate_search_lists_each_row_first_and_no_row_twice(large):
    rows, near = large
    np.testing.assert_array_equal(near.indices[:, 0], np.arange(len(rows)))
    assert (np.diff(np.sort(near.indices), axis=1) > 0).all()
    assert (np.diff(near.distances, axis=1) >= 0).all()


def test_the_approximate_search_does_not_depend_on_the_threads(large):
    rows, near = large
    with threadpool_limits(1):
        again = find_neighbors(rows, n_neighbors=15)
    np.testing.assert_array_equal(again.indices, near.indices)


def test_only_large_wide_tables_are_said_to_be_searched_approximately(large):
    rows, _ = large
    assert "approximate" in search_note(X, rows)
    assert search_note(X, rows[1:], rows[:, :4]) == ""


@pytest.mark.parametrize("threads", [1, 2])
def test_of_identical_rows_the_earliest_are_the_neighbours_alone_or_in_a_batch(threads):
    rng = np.random.default_rng(2)
    rows = 1e4 + rng.normal(size=(60, 20))[rng.integers(60, size=1500)]
    new = 1e4 + rng.normal(size=(2500, 20))
    expected = np.argsort(cdist(new, rows), axis=1, kind="stable")[:, :10]
    with threadpool_limits(threads):
        for size in (1, 2500):
            found = query_neighbors(rows, new[:size], n_neighbors=10)
            np.testing.assert_array_equal(found.indices, expected[:size])


def test_a_seeded_map_does_not_depend_on_the_threads():
    rows = np.random.default_rng(3).normal(size=(4500, 120))
    layouts = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            layouts.append(UMAPMap(n_epochs=20).fit(rows).embedding_)
    np.testing.assert_allclose(*layouts, atol=1e-9)


def test_a_table_wider_than_it_is_long_has_scikit_learns_components():
    X = np.random.default_rng(0).normal(size=(20, 300))
    expected = PCA(2, svd_solver="full").fit_transform(X)
    np.testing.assert_allclose(np.abs(PCAMap().fit_transform(X)), np.abs(expected), atol=1e-9)
