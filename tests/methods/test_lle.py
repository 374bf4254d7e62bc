import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.methods.lle import LLEMap, reconstruction_weights

RNG = np.random.default_rng(0)
SEVERITY = RNG.normal(size=400)
ROWS = SEVERITY[:, None] + RNG.normal(size=(400, 40))
X, NEW, Y = ROWS[:300], ROWS[300:], SEVERITY[:300] > 0.3


EXEMPT = dict.fromkeys(
    ("check_transformer_general", "check_transformer_data_not_an_array"),
    "fit_transform gives the layout, and transform places rows among their neighbours",
)


@parametrize_with_checks([LLEMap(n_neighbors=5)], expected_failed_checks=lambda _: EXEMPT)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_neighbors", [6, 16, 60])
def test_map_and_placement_are_scikit_learns_up_to_a_rotation(n_neighbors):
    ours = LLEMap(n_neighbors=n_neighbors).fit(X, Y)
    theirs = LocallyLinearEmbedding(n_neighbors=n_neighbors, eigen_solver="dense").fit(X)
    both = (np.vstack([lle.embedding_, lle.transform(NEW)]) for lle in (ours, theirs))
    assert procrustes(*both)[2] < 1e-10
    np.testing.assert_allclose(ours.embedding_.std(axis=0), 1)


def test_orientation_does_not_depend_on_the_order_or_sign_of_the_data():
    layout, order = LLEMap().fit(X, Y).embedding_, np.random.default_rng(1).permutation(300)
    np.testing.assert_allclose(
        LLEMap().fit(-X[order], Y[order]).embedding_, layout[order], atol=1e-6
    )
    assert np.corrcoef(layout[:, 0], SEVERITY[:300])[0, 1] > 0.9
    assert np.corrcoef(layout[:, 0] ** 2, layout[:, 1])[0, 1] > 0.5
    np.testing.assert_allclose(LLEMap().fit(X, ~Y).embedding_, layout * [-1, 1], atol=1e-6)


@given(st.integers(0, 100), st.floats(0.01, 100))
def test_weights_sum_to_one_and_ignore_rotation_scale_and_shift(seed, scale):
    rng = np.random.default_rng(seed)
    points, near = rng.normal(size=(7, 4)), np.arange(1, 7)[None]
    moved = scale * points @ np.linalg.qr(rng.normal(size=(4, 4)))[0] + 3
    weights = reconstruction_weights(points[:1], points, near)
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(reconstruction_weights(moved[:1], moved, near), weights, atol=1e-7)


def test_a_row_lands_in_the_same_place_alone():
    lle = LLEMap().fit(X, Y)
    np.testing.assert_allclose(lle.transform(NEW[[7]]), lle.transform(NEW)[[7]], atol=1e-12)


def test_nobody_is_their_own_neighbour():
    lle, is_first = LLEMap().fit(X, Y, groups=np.arange(300)), np.arange(300) == 0
    assert lle.interpolate(X[:1], is_first) > 0.9
    assert lle.interpolate(X[:1], is_first, groups=[0]) == 0


def test_beyond_max_rows_a_sample_makes_much_the_same_map():
    sampled = LLEMap(max_rows=250).fit(ROWS, SEVERITY > 0)
    assert len(sampled.rows_) == 250
    assert procrustes(sampled.embedding_, LLEMap().fit(ROWS).embedding_)[2] < 0.15


def test_islands_and_duplicates_still_give_a_map():
    layout = LLEMap(n_neighbors=4).fit(np.vstack([X[:30], X[:30] + 99, X[[0] * 8]])).embedding_
    np.testing.assert_allclose(layout.std(axis=0), 1)
