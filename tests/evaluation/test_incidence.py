"""Risks against a known truth, when onset is unseen between visits and people die."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from morpho_utils import load_cohort
from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.evaluation import follow_up
from morpho_utils.evaluation.forecast_scores import Scores
from morpho_utils.methods.survival import HazardModel

HORIZON = 5


def study(mortality=0.0, leaving=0.0, traced=False, n=4000, seed=0):
    """People seen every two to three years, with `x` measured once, and who truly fell ill."""
    rng = np.random.default_rng(seed)
    x, age = rng.normal(size=n), rng.uniform(70, 90, n)
    onset = rng.weibull(1.3, n) * 18 * np.exp(-0.6 * x - 0.03 * (age - 80))
    death = rng.exponential(size=n) / (mortality * np.exp(0.08 * (age - 80)) + 1e-12)
    onset[death < onset] = np.inf
    after = rng.exponential(size=n) / (3 * mortality + 1e-12)
    death = np.where(np.isfinite(onset), onset + after, death)
    planned = np.c_[np.zeros(n), rng.uniform(2, 3, (n, 5)).cumsum(axis=1)]
    stays = np.c_[np.ones(n), rng.random((n, 5)) >= leaving].cumprod(axis=1).astype(bool)
    person, visit = np.nonzero(stays & (planned < death[:, None]))
    years = planned[person, visit]
    recorded = death < (planned[:, -1] if traced else (planned * stays).max(axis=1))
    table = pd.DataFrame(
        {
            "subject": np.char.zfill(person.astype(str), 5),
            "years": years,
            "age": age[person] + years,
            "diagnosis": pd.Series(
                np.where(years >= onset[person], "Dementia", "CN"), None, DIAGNOSIS
            ),
            "x": np.where(visit == 0, x[person], np.nan),
        }
    )
    details = pd.DataFrame({"death_age": np.where(recorded, age + death, np.nan)[person]})
    return Cohort("toy", "simulated", table, ["x"], details), onset <= HORIZON


def forecast(cohort, feature="x", horizon=HORIZON):
    flow = follow_up.measured_visits(cohort, [feature])
    visits = flow.visits
    outcomes = follow_up.landmarks(cohort, flow, end_stage="Dementia", horizon_years=horizon)
    model = HazardModel((), ("age", feature), horizon_years=horizon).fit(visits, outcomes)
    return outcomes.assign(fold=0), pd.Series(model.risk(visits), visits.index)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"leaving": 0.2},
        {"mortality": 0.1},
        {"mortality": 0.1, "leaving": 0.2},
        {"mortality": 0.1, "leaving": 0.2, "traced": True},
    ],
    ids=str,
)
def test_risks_and_scores_match_the_truth(design):
    cohort, ill = study(**design)
    outcomes, risk = forecast(cohort)
    assert risk.mean() == pytest.approx(ill.mean(), rel=0.1)
    assert Scores(outcomes, risk).observed().value == pytest.approx(ill.mean(), rel=0.1)
    auc = Scores(outcomes, risk).auc().value
    assert auc == pytest.approx(roc_auc_score(ill, risk), abs=0.03)


def test_a_person_with_200_visits_moves_neither_fit_nor_score():
    cohort, _ = study(n=600)
    years = np.linspace(0, 4, 200)
    keen = pd.DataFrame({"subject": "z", "years": years, "age": 70 + years, "x": -3.0})
    keen["diagnosis"] = pd.Series(np.where(years < 4, "CN", "Dementia"), dtype=DIAGNOSIS)
    table = pd.concat([cohort.table, keen], ignore_index=True)
    joined = Cohort("toy", "simulated", table, ["x"], pd.DataFrame(index=table.index))
    (outcomes, risk), (more, moved) = forecast(cohort), forecast(joined)
    assert (moved - risk).abs().mean() < 0.02
    aucs = [Scores(*pair).auc().value for pair in ((outcomes, risk), (more, moved))]
    assert aucs[1] == pytest.approx(aucs[0], abs=0.02)


def test_the_oldest_in_paquid_lie_between_the_two_simple_estimates(open_data):
    cohort = load_cohort("paquid-deaths")
    people = cohort.visits.groupby("subject")[["diagnosis", "death_age"]].last()
    assert len(people) == 1000 and people["death_age"].count() == 724
    assert (people["diagnosis"] == "Dementia").sum() == 186
    outcomes, risk = forecast(cohort, "school_certificate", 10)
    oldest = outcomes[outcomes["age"] >= 80]
    # 16% if no one who died had fallen ill unseen; 49% if death were only a way of leaving.
    assert 0.2 < risk[oldest.index].mean() < 0.45
    assert Scores(oldest, risk).observed_over_expected().value == pytest.approx(1, abs=0.15)
