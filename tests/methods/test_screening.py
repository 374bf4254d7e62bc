import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.errors import MorphoError
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures, intraclass_correlation

VISITS = pd.DataFrame(
    {
        "Left-Hippocampus": [4000.0, 3000, 4500, 2500],
        "lh_insula_thickness": [3.0, 2.8, 3.1, 2.5],
        "nWBV": [0.8, 0.7, 0.75, 0.6],
        "eTIV": [1.4e6, 1.5e6, 1.7e6, 1.3e6],
    }
)
NAMES = list(VISITS)[:3]


# The checks' data are noise, on which the default rightly refuses to keep anything.
@parametrize_with_checks([ICCScreen(at_least=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("icv", "n_divided"), [("none", 0), ("volumes", 1), ("all", 2)])
def test_only_the_chosen_features_are_divided(icv, n_divided):
    # ScaledFeatures reads named columns, so scikit-learn's checks on bare arrays do not apply.
    values = VISITS[NAMES].assign(**{n: VISITS[n] / VISITS["eTIV"] for n in NAMES[:n_divided]})
    z = clone(ScaledFeatures(NAMES, icv=icv)).fit_transform(VISITS)
    np.testing.assert_allclose(z, (values - values.mean()) / values.std(ddof=0))


def test_gaps_are_filled_from_the_fitted_rows_not_from_the_batch():
    scaler = ScaledFeatures(NAMES).fit(VISITS)
    gappy = VISITS.assign(nWBV=[np.nan, 9, 9, 9], eTIV=[np.nan, 9e6, 9e6, 9e6])
    expected = scaler.transform(VISITS.assign(eTIV=1.45e6))[0] * [1, 1, 0]
    np.testing.assert_allclose(scaler.transform(gappy)[0], expected)


def test_constant_and_empty_features_score_zero():
    odd = VISITS.assign(nWBV=0.1, lh_insula_thickness=np.nan)
    assert not ScaledFeatures(NAMES).fit(odd).transform(VISITS)[:, 1:].any()


def test_division_needs_a_head_size():
    with pytest.raises(MorphoError, match="Add a column eTIV"):
        ScaledFeatures(NAMES).fit(VISITS).transform(VISITS[NAMES])


def test_icc_of_unequal_groups_by_hand():
    # Means 2 and 7: mean squares 30 between and 4/3 within, and an effective group size of 2.4.
    icc = intraclass_correlation([[1], [2], [3], [6], [8]], list("aaabb"))
    assert icc == pytest.approx([(30 - 4 / 3) / (30 + 1.4 * 4 / 3)])


@given(st.lists(st.integers(2, 30), min_size=2, max_size=4), st.floats(0.01, 100))
def test_icc_follows_from_the_f_ratio_in_any_unit(sizes, unit):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + y[:, None] * [0, 0.5, 3]
    f = f_oneway(*(X[y == group] for group in np.unique(y))).statistic
    size = (len(y) - np.square(sizes).sum() / len(y)) / (len(sizes) - 1)
    np.testing.assert_allclose(intraclass_correlation(unit * X + 7, y), (f - 1) / (f + size - 1))


def test_screening_keeps_signal_and_says_when_there_is_none():
    y = np.arange(400) % 2
    noise = np.random.default_rng(0).normal(size=(400, 5))
    screen = ICCScreen().fit(noise + y[:, None] * [0, 1, 0, -2, 0], y)
    assert screen.get_support(indices=True).tolist() == [1, 3]
    with pytest.raises(MorphoError, match="kept 0 of 5 features"):
        ICCScreen().fit(noise, y)
    assert ICCScreen(at_least=2).fit_transform(noise, y).shape == (400, 2)
    with pytest.raises(MorphoError, match="two diagnoses"):
        ICCScreen().fit(noise, np.zeros(400))
