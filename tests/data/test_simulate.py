import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from morpho_utils.data.cohort import COLUMNS, DIAGNOSIS
from morpho_utils.data.regions import DESIKAN, DKT, cortical_names
from morpho_utils.data.simulate import NAMES, calibration, simulate
from morpho_utils.data.simulate.calibration.derive_factors import derive, ixi_residuals
from morpho_utils.errors import MorphoError


@pytest.fixture(scope="module")
def study():
    return simulate("simulated")


@pytest.fixture(scope="module")
def reference():
    return simulate("simulated-reference")


@pytest.fixture(scope="module")
def baseline(study):
    return pd.concat([study.visits, study.truth], axis=1).query("years == 0").copy()


def after(study, baseline, month):
    later = study.visits[(study.truth["month"] == month) & study.table["diagnosis"].notna()]
    return baseline.merge(later, on="subject", suffixes=("", "_later"))


@given(st.sampled_from(NAMES), st.integers(2, 40), st.integers(0, 1000))
def test_every_cohort_keeps_the_contract(name, n_people, seed):
    cohort = simulate(name, n_people=n_people, random_state=seed)
    table = cohort.table
    assert cohort.n_people == n_people
    assert list(table) == [*COLUMNS, *cohort.features]
    assert table["diagnosis"].dtype == DIAGNOSIS
    assert (table[cohort.features].dtypes == "float64").all()
    assert table.index.equals(pd.RangeIndex(len(table)))
    assert table.index.equals(cohort.details.index) and table.index.equals(cohort.truth.index)
    assert table["subject"].is_monotonic_increasing
    assert (table.groupby("subject")["years"].diff().dropna() > 0).all()
    assert (table.groupby("subject")["years"].first() == 0).all()
    assert not set(cohort.truth) & set(cohort.visits)


def test_the_seed_decides_everything():
    first, again, other = (simulate("simulated", n_people=30, random_state=s) for s in (1, 1, 2))
    pd.testing.assert_frame_equal(first.visits, again.visits)
    assert not first.table.equals(other.table)


def test_bad_requests_are_refused():
    with pytest.raises(MorphoError, match="Did you mean 'simulated-null'"):
        simulate("simulated-nul")
    with pytest.raises(MorphoError, match="1 to 100,000"):
        simulate("simulated", n_people=10**7)


def test_the_cohorts_share_no_person_or_site(study, reference):
    for column in ("subject", "site"):
        assert not set(study.table[column]) & set(reference.table[column])
    assert study.table["subject"].str.fullmatch(r"[1-9]\d{3}").all()


def test_reference_matches_the_paper_and_nomis(reference):
    table = reference.table
    assert len(table) == 6237
    assert reference.features == [*cortical_names(DKT), "eTIV"]
    assert table["age"].between(18, 100).all()
    assert table["age"].median() == pytest.approx(56, abs=2)
    assert (table["sex"] == "F").mean() == pytest.approx(0.57, abs=0.02)
    for age, frontal, entorhinal in [(25, 2.84, 3.45), (55, 2.64, 3.51), (75, 2.54, 3.47)]:
        near = table[(table["age"] - age).abs() < 4]
        assert near["lh_superiorfrontal_thickness"].mean() == pytest.approx(frontal, abs=0.04)
        assert near["lh_superiorfrontal_thickness"].std() == pytest.approx(0.127, rel=0.15)
        assert near["rh_entorhinal_thickness"].mean() == pytest.approx(entorhinal, abs=0.05)


def test_regions_covary_as_in_ixi(shared, reference):
    folder, names = shared / "data" / "ixi", cortical_names(DKT)
    pd.testing.assert_frame_equal(derive(folder), calibration.table("factors"), atol=0.011)
    table = reference.table
    alike = table.groupby([table["age"] // 10, "site"])[names]
    pairs = np.triu_indices(len(names), 1)
    ours = (table[names] - alike.transform("mean")).corr().to_numpy()[pairs]
    real = ixi_residuals(folder)[names].corr().to_numpy()[pairs]
    assert np.abs(ours - real).mean() < 0.05
    assert np.corrcoef(ours, real)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("column", "means", "sds"),
    [  # ADNIMERGE2 enrolment article
        ("age", [71.0, 72.4, 74.6], [7.1, 7.7, 8.0]),
        ("PTEDUCAT", [16.5, 15.9, 15.2], [2.6, 2.8, 2.9]),
        ("ADAS13", [8.9, 16.4, 29.8], [4.4, 6.7, 8.2]),
        ("CDRSB", [0.0, 1.5, 4.4], [0.2, 1.0, 1.7]),
        ("MMSE", [29.0, 27.5, 23.1], [1.2, 1.9, 2.3]),
        ("FAQ", [0.2, 3.2, 13.0], [1.0, 4.1, 6.9]),
        ("mPACCtrailsB", [0.0, -5.3, -13.5], [2.6, 3.7, 3.4]),
    ],
)
def test_baseline_matches_adni(baseline, column, means, sds):
    groups = baseline.groupby("diagnosis")[column]
    assert (np.abs(groups.mean() - means) < 0.25 * np.array(sds)).all()
    np.testing.assert_allclose(groups.std(), sds, rtol=0.2, atol=0.4)


def test_follow_up_looks_like_adnimerge(study, baseline):
    visits, scanned = study.visits, study.table["eTIV"].notna()
    assert 15_000 < len(visits) < 17_500
    assert 0.55 < scanned.mean() < 0.62
    assert baseline["eTIV"].notna().mean() > 0.95
    assert baseline["diagnosis"].notna().all() and visits["diagnosis"].isna().mean() > 0.15
    assert visits.loc[visits["phase"] != "ADNI1", "DIGITSCOR"].isna().all()
    assert visits.loc[visits["phase"] == "ADNI1", "MOCA"].isna().all()
    assert (visits.groupby("subject")["field_strength"].nunique() == 2).sum() > 30
    assert visits["qc"].notna().equals(scanned) and (visits["qc"] == "Fail").any()
    assert (visits["ABETA"] == 1700).any() and visits["ABETA"].dropna().between(200, 1700).all()
    both = visits["Left-Hippocampus"] + visits["Right-Hippocampus"]
    np.testing.assert_allclose(visits["Hippocampus"], both)


def test_change_matches_published_rates(study, baseline):
    year = after(study, baseline, 12)
    mci = year[year["diagnosis"] == "MCI"]
    converted = mci.loc[mci["phase"] == "ADNI1", "diagnosis_later"] == "Dementia"
    assert converted.mean() == pytest.approx(0.165, abs=0.06)  # Petersen 2010
    assert (mci["diagnosis_later"] == "CN").mean() == pytest.approx(0.03, abs=0.02)  # Thomas 2019
    loss = (1 - year["Hippocampus_later"] / year["Hippocampus"]).groupby(year["diagnosis"]).mean()
    assert 0.0052 < loss["CN"] < 0.023 and 0.0392 < loss["Dementia"] < 0.054  # Barnes 2009
    two = after(study, baseline, 24)
    rise = (two["ADAS13_later"] - two["ADAS13"]).groupby(two["diagnosis"]).mean()
    np.testing.assert_allclose(rise, [0.2, 3.1, 10.2], rtol=0.25, atol=0.5)


def test_dementia_thins_the_cortex_as_published(baseline):
    cortex = baseline[cortical_names(DESIKAN)].mean(axis=1).groupby(baseline["diagnosis"])
    assert cortex.mean()["CN"] - cortex.mean()["Dementia"] == pytest.approx(0.15, abs=0.04)


def test_rescans_repeat_as_published(study):
    again = np.flatnonzero(study.truth["rescan"])
    thickness = study.table[cortical_names(DESIKAN)]
    first, second = (thickness.iloc[rows].reset_index(drop=True) for rows in (again - 1, again))
    assert len(again) > 50
    assert 0.8 < first.corrwith(second).mean() < 0.92


def test_patterns_differ_in_anatomy_profile_and_decline(baseline):
    ill = baseline[baseline["diagnosis"] == "Dementia"].groupby("pattern")
    means = ill[["Hippocampus", "lh_precuneus_thickness", "TRABSCOR", "rate"]].mean()
    assert np.sign(means.loc["cortical"] - means.loc["limbic"]).tolist() == [1, -1, 1, 1]


def held_out_auc(rows, target, features):
    table = pd.get_dummies(rows[[*features, "years", "age", "sex", "phase", "follow_up"]])
    train = rows["subject"].astype(int) % 2 == 0
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3, early_stopping=False)
    model.fit(table[train], target[train])
    return roc_auc_score(target[~train], model.predict_proba(table[~train])[:, 1])


@pytest.mark.parametrize(("name", "low", "high"), [("simulated", 0.65, 1), (NAMES[2], 0.44, 0.56)])
def test_only_the_null_cohort_is_unpredictable(name, low, high):
    cohort = simulate(name)
    rows = cohort.visits.dropna(subset="diagnosis").copy()
    people = rows.groupby("subject")
    rows["follow_up"] = people["years"].transform("max")
    stage = rows["diagnosis"].cat.codes
    worsens = stage.groupby(rows["subject"]).shift(-1) > stage
    features = [f for f in cohort.features[-50:] if rows[f].nunique() > 1]
    assert low < held_out_auc(rows, stage == 2, features) <= high
    has_next = people.cumcount(ascending=False) > 1
    # Yearly gaps only: a longer wait gives any chain more time to move.
    yearly = has_next & (-people["years"].diff(-1)).between(0.8, 1.2)
    assert low < held_out_auc(rows[yearly], worsens[yearly], features) <= high


def test_null_people_are_recognisable_and_time_says_nothing():
    cohort = simulate("simulated-null")
    by_month = cohort.table[["subject", "lh_precuneus_thickness"]].join(cohort.truth["month"])
    wide = by_month.pivot(index="subject", columns="month", values="lh_precuneus_thickness")
    assert wide[0].corr(wide[60]) > 0.8
    shares = pd.crosstab(cohort.truth["month"], cohort.table["diagnosis"], normalize="index")
    assert (shares.max() - shares.min()).max() < 0.03
