from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from morpho_utils import MorphoError
from morpho_utils.evaluation.slopes import group_slopes
from morpho_utils.methods import PenalisedScore
from morpho_utils.studies import all_features, groups


def effects_of(cohort, **options):
    data = groups.choose_groups(cohort, **options)
    return groups.differences(data, groups.adjustments(data)[0]).set_index("feature")


def test_effects_equal_statsmodels_with_gaps(panel):
    cohort = panel()
    table = cohort.table
    table.loc[:40, "p1"], table.loc[8:, "p5"] = np.nan, np.nan
    found = effects_of(cohort)
    assert found.loc["p5"].drop(["people", "fewest"]).isna().all()
    for name, row in found.drop("p5").iterrows():
        model = smf.ols(f"{name} ~ diagnosis + age + I(age**2) + sex + site", table)
        fit, term = model.fit(cov_type="HC3", use_t=True), "diagnosis[T.Ill]"
        expected = [fit.params[term] / fit.scale**0.5, fit.pvalues[term], *fit.conf_int().loc[term]]
        ours = row[["value", "p", "difference low", "difference high"]].tolist()
        assert ours == pytest.approx(expected) and row["people"] == fit.nobs
    q = multipletests(found["p"].dropna(), method="fdr_bh")[1]
    assert found["q"].dropna().tolist() == pytest.approx(q)


def test_without_signal_nothing_is_found_and_intervals_cover(panel):
    found = effects_of(panel(n=80, n_features=1000, effect=0))
    assert found["q"].min() > 0.05
    assert 0.93 < ((found["low"] < 0) & (found["high"] > 0)).mean() < 0.98


def test_a_scanner_for_each_group_is_refused(panel):
    cohort = panel()
    cohort.table["site"] = cohort.table["diagnosis"].astype(str)
    with pytest.raises(MorphoError, match="own scanner"):
        effects_of(cohort)


def test_contrasts_and_the_flow(panel):
    labels = ["Drug"] * 100 + ["Low, slow"] * 70 + ["placebo"] * 60 + ["rare"] * 3 + [None] * 7
    cohort = replace(panel(), details=pd.DataFrame({"group": labels}))
    data = groups.choose_groups(cohort)
    assert (data.cases, data.others) == (["Drug"], ["placebo"])
    assert data.flow["people"].tolist() == [240, 240, 233, 230, 230, 160]
    assert groups.choose_groups(cohort, contrast="Low, slow vs drug,placebo").case.sum() == 70
    assert groups.choose_groups(cohort, contrast="well vs ill").by == "diagnosis"
    refusals = {"Drug": "two sides", "Drug vs Drug": "both", "rare vs Drug": "10 people"}
    for contrast, message in (refusals | {"Drugs vs placebo": "Did you mean"}).items():
        with pytest.raises(MorphoError, match=message):
            groups.choose_groups(cohort, contrast=contrast)


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_balanced_slopes_are_the_means_of_peoples_own(panel, unit):
    data = groups.choose_groups(panel(n=60, n_visits=3))
    rows = groups.followed(data, "p0").assign(value=lambda rows: unit * rows["value"])
    model = group_slopes(rows, rows[[]])
    own = rows.pivot(index=["group", "subject"], columns="years", values="value")
    own = ((own[2] - own[0]) / 2).groupby("group")
    assert [one.value for one in model.slope.values()] == pytest.approx(own.mean().tolist())
    extra = model.difference(["Ill"], ["Well"])
    assert extra.low < -0.3 * unit < extra.high and extra.people == 60
    assert extra.high - extra.value == pytest.approx(1.96 * np.hypot(*own.sem()), rel=0.15)


def test_one_visit_each_has_no_slopes_and_no_converters(panel):
    data = groups.choose_groups(panel())
    with pytest.raises(MorphoError, match="measured again"):
        groups.followed(data, "p0")
    assert groups.converters(data).empty and not groups.diagnosed_again(data)


def test_converters_count_unmeasured_visits_and_show_reversion(panel):
    cohort = panel(n=40, n_visits=3)
    cohort.table.loc[[1, 8], "diagnosis"] = "Ill"
    cohort.table.loc[8, cohort.features] = np.nan
    found = groups.converters(groups.choose_groups(cohort)).drop(columns="age then")
    assert found.to_numpy().tolist() == [
        ["S0000", "Well", "Ill", 0, 1, "Well"],
        ["S0002", "Well", "Ill", 1, 2, "Ill"],
    ]


def compared(cohort, baseline=("age", "sex")):
    case, folds = cohort.table["diagnosis"] == "Ill", np.arange(len(cohort.table)) // 2 % 4
    return all_features.compare(cohort.table, case, cohort.features, baseline, folds=folds).results


def test_one_skewed_protein_is_found_among_hundreds(panel):
    cohort = panel(n=160, n_features=300, effect=2.5)
    cohort.table[cohort.features] = np.exp(cohort.table[cohort.features])
    found = compared(cohort)
    full, plain, gain = (
        found[name]
        for name in ("auc_all_features", "auc_baseline", "auc_all_features_minus_baseline")
    )
    assert full.value > 0.88 and gain.low > 0
    assert gain.value == pytest.approx(full.value - plain.value)


def test_noise_scores_at_chance_and_a_blank_baseline_guesses(panel):
    cohort = panel(n=120, n_features=200, effect=0)
    cohort.table["age"] = np.nan
    found = compared(cohort, ["age"])
    assert found["auc_all_features"].low <= 0.5 <= found["auc_all_features"].high
    assert found["auc_baseline"].value == 0.5


def test_a_score_does_not_depend_on_the_batch(panel):
    table = panel().table
    X = table[["p0", "p1", "site"]].mask(np.random.default_rng(0).random((240, 3)) < 0.1)
    model = PenalisedScore().fit(X, table["diagnosis"] == "Ill")
    alone = [model.decision_function(X.iloc[[row]])[0] for row in range(20)]
    assert alone == pytest.approx(model.decision_function(X)[:20])


def test_the_baseline_cannot_hold_the_outcome(panel):
    assert all_features.baseline_columns(panel(), "Age, p1") == ["age", "p1"]
    for wanted, message in {"age,diagnosis": "gives the outcome", "agee": "Did you mean"}.items():
        with pytest.raises(MorphoError, match=message):
            all_features.baseline_columns(panel(), wanted)
