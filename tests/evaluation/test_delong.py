import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from morpho_utils.evaluation.delong import delong_test


@given(st.integers(0, 1000), st.integers(5, 30), st.integers(5, 30))
def test_against_the_jackknife_of_scikit_learns_auc(seed, n_cases, n_controls):
    """DeLong's variance equals the two-sample jackknife's exactly, ties included."""
    y = np.arange(n_cases + n_controls) < n_cases
    a, b = (np.random.default_rng(seed).normal(size=(2, len(y))) + y).round(1)

    def gap(rows):
        return roc_auc_score(y[rows], a[rows]) - roc_auc_score(y[rows], b[rows])

    left_out = np.array([gap(rows) for rows in ~np.eye(len(y), dtype=bool)])
    error = np.sqrt(sum((side.sum() - 1) * left_out[side].var() for side in (y, ~y)))
    difference = gap(slice(None))
    expected = (difference, error, 2 * norm.sf(abs(difference) / error))
    assert delong_test(y, a, b) == pytest.approx(expected, abs=1e-9)


def test_equally_good_scores_differ_one_time_in_twenty():
    rng, y = np.random.default_rng(0), np.arange(200) < 70
    p = [delong_test(y, *(rng.normal(size=(2, 200)) + y))[2] for _ in range(500)]
    assert 0.025 < np.mean(np.array(p) < 0.05) < 0.08


def test_identical_curves_do_not_differ():
    assert delong_test([0, 0, 1, 1], [1, 3, 2, 4], [10, 30, 20, 40]) == (0, 0, 1)


def test_repeating_peoples_visits_does_not_shrink_the_error():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    rows = y, y + rng.normal(size=60), y + rng.normal(size=60)
    repeated = [np.repeat(part, 5) for part in rows]
    by_person = delong_test(*repeated, groups=np.repeat(np.arange(60), 5))
    assert by_person == pytest.approx(delong_test(*rows))
    assert delong_test(*repeated)[1] < by_person[1] / 2
