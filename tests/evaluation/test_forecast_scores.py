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
from morpho_utils.evaluation.follow_up import in_coarse_steps, kaplan_meier, weigh
from morpho_utils.evaluation.forecast_scores import Scores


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
    assert Scores(rows, risk).auc().value == pytest.approx(cumulative_dynamic_auc(y, y, risk, 3)[1])
    assert Scores(rows, risk).brier().value == pytest.approx(brier_score(y, y, 1 - risk, 3)[1][0])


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
    rows = rows.assign(subject=range(6), weight=1.0, horizon=3, time=1.0, event=rows["case"])
    assert Scores(rows, share_in_other_fold).auc().value == 0.5
    assert Scores(rows.assign(fold=0), share_in_other_fold).auc().value == pytest.approx(1 / 3)


def test_repeating_a_person_does_not_narrow_the_interval():
    rows, risk = sample(100)
    copies = rows.index.repeat(4)
    repeated = Scores(*(part.loc[copies].reset_index(drop=True) for part in (rows, risk))).auc()
    assert repeated.row() == pytest.approx(Scores(rows, risk).auc().row())


def test_differences_are_paired():
    rows, risk = sample()
    assert Scores(rows, risk).gain_over(Scores(rows, risk**2)).row() == dict(
        value=0, low=0, high=0, people=300
    )
    error = 1 - Scores(rows, risk).auc().value
    assert Scores(rows, risk).error_ratio(Scores(rows, 0 * risk)).value == pytest.approx(2 * error)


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
    slope = Scores(rows, risk).calibration_slope()
    assert slope.value == pytest.approx(glm.params.iloc[1])
    assert slope.low < 1 / stretch < slope.high


def test_true_risks_are_calibrated_and_halved_ones_are_not():
    rows, risk = sample(3000)
    curve = Scores(rows, risk).calibration()
    np.testing.assert_allclose(curve["observed"], curve["forecast"], atol=0.05)
    assert curve["people"].tolist() == [600] * 5
    assert Scores(rows, risk / 2).observed_over_expected().value == pytest.approx(2, abs=0.15)


def test_lead_time_keeps_the_controls_and_sorts_the_cases():
    rows, _ = sample()
    soon = ((rows["time"] < 1.5) & rows["event"]).astype(float)
    onsets = pd.DataFrame({"subject": range(20), "fold": 0}, index=range(300, 320))
    risks = pd.concat([soon, pd.Series(-1.0, onsets.index)]).to_frame("model")
    found = scores.by_lead_time(rows, onsets, risks, 3)
    assert found["value"][:3].tolist() == pytest.approx([0, 1, 0.5])


def test_kaplan_meier_match_scikit_survival():
    rows, risk = sample()
    top = rows[risk.rank() > 200]
    times, free = kaplan_meier_estimator(top["event"], top["time"])
    last = kaplan_meier(rows, risk, 3).iloc[-1]
    assert last["share"] == pytest.approx(free[times <= 3][-1])
    assert last["people"] == (top["time"] >= 3).sum()


def test_coarse_steps_keep_only_true_points_five_diagnoses_apart():
    rows, risk = sample(90)
    fine = kaplan_meier(rows, risk, 3)
    coarse = in_coarse_steps(fine)
    assert 3 < len(coarse) < len(fine) and coarse.equals(fine.loc[coarse.index, coarse.columns])
    assert fine.loc[coarse.index].groupby("group")["cases"].diff().min() >= 5


def test_an_observed_share_is_not_widened():
    rows, risk = sample(400)
    rows = weigh(rows.assign(time=rows["time"].where(rows["event"], 9)), 3)
    found = Scores(rows, risk).observed()
    error = np.sqrt(found.value * (1 - found.value) / 400)
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.1)
