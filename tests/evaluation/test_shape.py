import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from sklearn.decomposition import PCA

from morpho_utils.evaluation import shape

LINE = np.linspace(-1, 1, 300)


@given(st.integers(0, 100), st.floats(0.1, 5))
def test_agreement_is_one_minus_scipys_disparity(seed, noise):
    first, error = np.random.default_rng(seed).normal(size=(2, 40, 2))
    second = 3 * first[:, ::-1] + 5 + noise * error
    agreement = shape.procrustes_agreement(first, second)
    assert agreement.value == pytest.approx(1 - procrustes(first, second)[2])
    assert agreement.low < agreement.value < agreement.high


def test_bend_tells_a_tilted_parabola_from_a_line_and_a_cloud():
    cloud = np.random.default_rng(0).normal(size=(300, 2))
    assert shape.bend(np.c_[LINE, LINE**2] @ [[0.6, 0.8], [-0.8, 0.6]]) > 0.99
    assert shape.bend(np.c_[LINE, LINE] + 0.05 * cloud) < 0.05
    assert shape.bend(cloud) < 0.05


def test_one_gradient_keeps_the_line_and_loses_the_curve():
    straight = shape.one_gradient(np.c_[3 * LINE, LINE**2])
    np.testing.assert_allclose(straight[:, 0], 3 * LINE, atol=1e-9)
    assert straight[:, 1].std() == pytest.approx((LINE**2).std(), rel=0.1)
    assert shape.bend(straight) < 0.05


def test_dimensions_agree_with_scikit_learn():
    X = np.random.default_rng(0).normal(size=(100, 30)) * np.arange(30)
    assert shape.dimensions(X) == PCA(0.9).fit(X).n_components_


def test_a_circle_has_two_dimensions_and_locally_one():
    circle = np.c_[np.cos(3 * LINE), np.sin(3 * LINE)]
    assert (shape.dimensions(circle), shape.local_dimensions(circle).value) == (2, 1)
