import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from morpho_utils.evaluation import forecast_scores as scores
from morpho_utils.evaluation.follow_up import risk_group_curves, weigh


def sample(n=300, seed=0):
    """Censored outcomes, and each person's true risk at three years."""
    rng = np.random.default_rng(seed)
    hazard = 0.12 * np.exp(rng.normal(size=n))
    onset, exit = rng.exponential(1 / hazard), rng.uniform(0, 8, n)
    rows = pd.DataFrame({"time": np.minimum(onset, exit), "event": onset < exit})
    rows = rows.assign(subject=range(n), stratum=0, fold=0)
    return weigh(rows, 3), pd.Series(1 - np.exp(-3 * hazard))


@pytest.mark.parametrize("decimals", [1, 8])
def test_auc_and_brier_match_scikit_survival(decimals):
    rows, risk = sample()
    risk, y = risk.round(decimals), Surv.from_dataframe("event", "time", rows)
    assert scores.auc(rows, risk).value == pytest.approx(cumulative_dynamic_auc(y, y, risk, 3)[1])
    assert scores.brier(rows, risk).value == pytest.approx(brier_score(y, y, 1 - risk, 3)[1][0])


@given(st.lists(st.tuples(st.integers(1, 5), st.booleans()), max_size=30))
def test_weighted_cases_equal_kaplan_meier_even_with_tied_times(people):
    rows = pd.DataFrame([*people, (1, False), (3, False)], columns=["time", "event"])
    rows = weigh(rows.assign(stratum=0), 3)
    times, free = kaplan_meier_estimator(rows["event"], rows["time"])
    assert rows["weight"].sum() == pytest.approx(len(rows))
    assert (rows["weight"] * rows["case"]).mean() == pytest.approx(1 - free[times <= 3][-1])


def test_strata_are_weighed_apart():
    rows = pd.DataFrame({"time": [1, 4, 4, 4], "event": False, "stratum": [0, 0, 1, 1]})
    assert weigh(rows, 3)["weight"].tolist() == [0, 2, 1, 1]


def test_only_rows_of_one_fold_are_compared():
    rows = pd.DataFrame(
        {"case": [True, True, False, True, False, False], "fold": [0] * 3 + [1] * 3}
    )
    share_in_other_fold = pd.Series([1 / 3] * 3 + [2 / 3] * 3)
    rows = rows.assign(subject=range(6), weight=1.0)
    assert scores.auc(rows, share_in_other_fold).value == 0.5
    assert scores.auc(rows.assign(fold=0), share_in_other_fold).value == pytest.approx(1 / 3)


def test_repeating_a_person_does_not_narrow_the_interval():
    rows, risk = sample(100)
    copies = rows.index.repeat(4)
    repeated = scores.auc(*(part.loc[copies].reset_index(drop=True) for part in (rows, risk)))
    assert vars(repeated) == pytest.approx(vars(scores.auc(rows, risk)))


def test_differences_are_paired():
    rows, risk = sample()
    assert vars(scores.auc_difference(rows, risk, risk**2)) == dict(
        value=0, low=0, high=0, people=300
    )
    error = 1 - scores.auc(rows, risk).value
    assert scores.error_ratio(rows, risk, 0 * risk).value == pytest.approx(2 * error)


@pytest.mark.parametrize("stretch", [1, 6])
def test_calibration_slope_matches_a_weighted_glm(stretch):
    rows, risk = sample()
    risk = (1 / (1 + (1 / risk - 1) ** stretch)).clip(1e-4, 1 - 1e-4)
    known = rows[rows["weight"] > 0]
    glm = sm.GLM(
        known["case"].astype(float),
        sm.add_constant(logit(risk[known.index])),
        family=sm.families.Binomial(),
        var_weights=known["weight"],
    ).fit()
    slope = scores.calibration_slope(rows, risk)
    assert slope.value == pytest.approx(glm.params.iloc[1])
    assert slope.low < 1 / stretch < slope.high


def test_true_risks_are_calibrated_and_halved_ones_are_not():
    rows, risk = sample(3000)
    curve = scores.calibration_curve(rows, risk)
    np.testing.assert_allclose(curve["observed"], curve["forecast"], atol=0.05)
    assert curve["people"].tolist() == [600] * 5
    assert scores.observed_over_expected(rows, risk / 2).value == pytest.approx(2, abs=0.15)


def test_lead_time_keeps_the_controls_and_sorts_the_cases():
    rows, _ = sample()
    soon = ((rows["time"] < 1.5) & rows["case"]).astype(float)
    onsets = pd.DataFrame({"subject": range(20), "fold": 0}, index=range(300, 320))
    risks = pd.concat([soon, pd.Series(-1.0, onsets.index)]).to_frame("model")
    found = scores.by_lead_time(rows, onsets, risks, 3)
    assert found["value"][:3].tolist() == pytest.approx([0, 1, 0.5])


def test_risk_group_curves_match_scikit_survival():
    rows, risk = sample()
    top = rows[risk.rank() > 200]
    times, free = kaplan_meier_estimator(top["event"], top["time"])
    last = risk_group_curves(rows, risk, 3).iloc[-1]
    assert last["share"] == pytest.approx(free[times <= 3][-1])
    assert last["people"] == (top["time"] >= 3).sum()
