import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from morpho_utils import MorphoError
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.splits import person_folds, three_way_split


@given(st.integers(0, 999))
def test_weighted_auc_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, score, weights = np.arange(30) % 3 == 0, rng.integers(5, size=30), rng.uniform(size=(2, 30))
    expected = [roc_auc_score(y, score, sample_weight=w) for w in weights]
    assert metrics.auc_statistic(y, score)(weights) == pytest.approx(expected)


def test_the_roc_curve_has_the_auc_under_it():
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.4
    score, grid = np.round(y + rng.normal(size=200)), np.linspace(0, 1, 5001)
    area = np.trapezoid(metrics.roc_points(y, score, grid), grid)
    assert area == pytest.approx(roc_auc_score(y, score), abs=1e-3)


def test_repeating_a_persons_rows_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=400)
    once = metrics.mean(values)
    tenfold = metrics.mean(np.repeat(values, 10), groups=np.repeat(np.arange(400), 10))
    assert tenfold.people == 400
    for estimate in (once, tenfold):
        assert estimate.high - estimate.low == pytest.approx(2 * 1.96 / 20, rel=0.1)


def test_correlation_matches_fishers_interval():
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 500).T
    r, found = np.corrcoef(x, y)[0, 1], metrics.correlation(x, y)
    limits = np.tanh(np.arctanh(r) + np.array([-1.96, 1.96]) / np.sqrt(497))
    assert found.value == pytest.approx(r)
    assert [found.low, found.high] == pytest.approx(limits, abs=0.015)


def test_a_difference_is_paired():
    y, score = np.arange(50) % 2, np.random.default_rng(0).normal(size=50)
    assert metrics.auc_difference(y, score, 2 * score) == metrics.Estimate(0, 0, 0, 50)


def test_a_tiny_test_set_gets_an_honest_interval():
    rng, y = np.random.default_rng(0), np.arange(8) < 1
    found = [metrics.auc(y, rng.normal(size=8)) for _ in range(100)]
    assert sum(one.low <= 0.5 <= one.high for one in found) >= 95


def test_hanley_and_mcneils_own_example():
    assert metrics.auc_standard_error(0.893, 51, 58) == pytest.approx(0.032, abs=0.001)


def test_the_three_sets_keep_their_shares_within_each_outcome():
    outcome = pd.Series(np.arange(300) < 100)
    counts = pd.crosstab(outcome, three_way_split(outcome))[["test", "space", "validation"]]
    assert counts.to_numpy().tolist() == [[20, 80, 100], [10, 40, 50]]


@given(st.integers(0, 999))
def test_nobody_is_on_both_sides_and_everybody_is_held_out_once(seed):
    groups = np.random.default_rng(seed).integers(40, size=200)
    folds = list(person_folds(groups % 2, groups, random_state=seed))
    assert all(set(groups[train]).isdisjoint(groups[held]) for train, held in folds)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(200))


def test_one_outcome_cannot_be_cross_validated():
    with pytest.raises(MorphoError, match="two outcomes"):
        list(person_folds(np.zeros(20)))


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [
        ([0, 0, 1, 1], [0.9, 0.8, np.nan, np.nan], "2 of the 4 scores are missing"),
        ([0, np.nan, 1, 1], [1, 2, 3, 4], "true or false"),
        (["CN", "CN", "AD", "AD"], [1, 2, 3, 4], "true or false"),
    ],
)
def test_what_cannot_be_ranked_is_refused(y, score, message):
    with pytest.raises(MorphoError, match=message):
        metrics.auc(y, score)
    with pytest.raises(MorphoError, match=message):
        metrics.auc_difference(y, [1, 2, 3, 4], score)


def test_one_person_cannot_dominate_a_score():
    y = np.r_[np.arange(200) % 2, np.ones(200)]
    score = np.r_[y[:200] + np.random.default_rng(0).normal(0, 0.7, 200), np.full(200, -9)]
    found = metrics.auc(y, score, groups=np.minimum(np.arange(400), 200))
    assert found.value == pytest.approx(roc_auc_score(y[:200], score[:200]), abs=0.03)


def test_the_rule_for_cross_validated_scores_covers_a_half_where_the_plain_one_does_not():
    covered = []
    for seed in range(300):
        X, y = np.random.default_rng(seed).normal(size=(150, 5)), np.arange(150) % 2 == 0
        fold, score = np.arange(150) // 2 % 5, np.empty(150)
        for k in range(5):
            score[fold == k] = X[fold == k] @ (
                X[y & (fold != k)].mean(0) - X[~y & (fold != k)].mean(0)
            )
        both = metrics.auc(y, score), metrics.auc(y, score, folds=fold)
        covered.append([found.low <= 0.5 <= found.high for found in both])
    plain, ruled = np.mean(covered, axis=0)
    assert plain < 0.91 and 0.93 <= ruled < 0.995
