from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.metrics import auc
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.studies.template import TemplateData, choose_scans
from morpho_utils.studies.template_scores import (
    LABELS,
    as_published,
    estimate,
    held_out_scores,
    roc_curves,
)


@pytest.fixture(scope="module")
def cohort():
    return simulate("simulated", n_people=200)


@pytest.fixture(scope="module")
def data(cohort):
    return choose_scans(cohort)


def strangers(n_features):
    """Make people who are easy to recognise, and whose diagnosis is a coin toss."""
    rng, names = np.random.default_rng(0), [f"f{i}" for i in range(n_features)]
    values = np.repeat(rng.normal(size=(100, n_features)), 2, axis=0)
    scans = pd.DataFrame(values + rng.normal(0, 0.1, values.shape), columns=names)
    person = np.arange(200) // 2
    facts = {"subject": person.astype(str), "case": person % 2 == 0, "eTIV": 1.0}
    scans = scans.join(pd.DataFrame(facts).assign(role=["first", "later"] * 100))
    return TemplateData(scans, names, pd.DataFrame(), True, None, "CN", "Dementia")


def test_roles_features_and_counts(cohort, data):
    scans = data.scans
    assert set(scans["qc"]) == {"Pass"}
    assert not {"MMSE", "CDRSB", "eTIV", "Hippocampus", "WholeBrain"} & set(data.features)
    start = scans.groupby("subject")["diagnosis"].transform("first", skipna=False)
    assert ((scans["role"] == "outside") == ~start.isin(["CN", "Dementia"])).all()
    assert set(scans.loc[scans["role"] == "between", "diagnosis"].dropna()) == {"MCI"}
    assert scans.loc[scans["role"] == "first", "subject"].is_unique
    assert len(scans) + data.flow["visits left out"].sum() == len(cohort.table)


def test_unusable_cohorts_are_told_what_is_needed(cohort, data):
    with pytest.raises(MorphoError, match="at least 10 people with dementia"):
        choose_scans(cohort, min_age=95)
    with pytest.raises(MorphoError, match="-p features"):
        choose_scans(replace(cohort, features=["MMSE", "FAQ"]))
    with pytest.raises(MorphoError, match="scanned again"):
        as_published(replace(data, scans=data.first))


def test_every_model_finds_the_disease(data):
    scores = held_out_scores(data, n_splits=3)
    assert scores.index.equals(data.scans.query("role == 'first'").index)
    found = {name: estimate(scores)[f"auc_{name}"] for name in LABELS}
    for name, curve in zip(found, roc_curves(scores).groupby("model", sort=False), strict=True):
        area = np.trapezoid(curve[1]["sensitivity"], curve[1]["false_positive_rate"])
        assert found[name].value == pytest.approx(area, abs=0.02)
        assert found[name].value > 0.75


def test_a_score_ignores_later_visits_and_the_rest_of_its_fold(data):
    scans, first = data.scans.copy(), data.scans.query("role == 'first'")
    one, *rest = first.index[next(person_folds(first["case"], n_splits=3))[1]]
    changed = (scans["role"] != "first") | scans.index.isin(rest)
    scans.loc[changed, data.features] *= 1.3
    options = {"models": ["lle", "full"], "n_splits": 3, "roles": ["first", "later"]}
    before, after, leaky = (
        held_out_scores(replace(data, scans=table), screen_inside=inside, **options).loc[one]
        for table, inside in ((data.scans, True), (scans, True), (scans, False))
    )
    pd.testing.assert_series_equal(before, after)
    assert leaky["full"] != pytest.approx(before["full"], rel=1e-3)


@pytest.mark.parametrize("leak", [{"hold_out_people": False}, {"screen_inside": False}])
def test_each_leak_makes_a_score_from_nothing_and_the_sound_protocol_does_not(leak):
    options = {"models": ["full"], "roles": ["later"], "at_least": 30, "n_splits": 5}
    sound, leaky = (held_out_scores(strangers(600), **options, **how) for how in ({}, leak))
    sound = auc(sound["case"], sound["full"], folds=sound["fold"])
    assert sound.low < 0.5 < sound.high
    assert auc(leaky["case"], leaky["full"]).low > 0.75
