from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.evaluation import calibration
from morpho_utils.methods import CentileModel
from morpho_utils.studies import norms


def scored(cohort, reference=None, **options):
    data = norms.choose_people(cohort, reference, **options)
    model = CentileModel(data.features, covariates=data.covariates)
    return data, norms.cross_fit(data, model, n_splits=3)


def changed(cohort, **columns):
    return replace(cohort, table=cohort.table.assign(**columns))


def test_nobody_is_scored_by_a_model_that_saw_them(panel):
    cohort = panel(n_visits=2)
    before = scored(cohort)[1].z
    p1 = cohort.table["p1"].copy()
    p1[[0, 2]] += 3  # the first visits of a control and of a patient
    after = scored(changed(cohort, p1=p1))[1].z
    assert after.loc[1].tolist() == pytest.approx(before.loc[1].tolist())
    assert after["p1"][0] > before["p1"][0] + 2
    assert before["p0"][2::4].mean() == pytest.approx(-1, abs=0.3)


def test_every_visit_has_a_row_and_a_reason(panel):
    cohort = panel(n_visits=2)
    table = cohort.table
    table.loc[3, cohort.features], table.loc[5, "p2"], table.loc[7, "age"] = np.nan, np.nan, np.nan
    table.loc[8:9, "sex"], table.loc[10:11, "site"], table.loc[12:23, "site"] = None, "None", "Few"
    data, scores = scored(cohort)
    z, notes = norms.takeaway(data, scores.z), norms.notes(data, scores)
    assert list(z) == ["subject", "years", *cohort.features] and len(z) == len(table)
    assert z.isna().sum(axis=1)[lambda n: n > 0].to_dict() == {3: 6, 5: 1, 7: 6}
    assert norms.account(notes)["visits"].tolist() == [480, 1, 1, 240, 238]
    assert norms.cautions(notes) == {"no_controls": 1, "few_controls": 6, "no_covariate": 1}
    centiles = norms.centiles(pd.DataFrame([[0, -1.96, np.nan]])).iloc[0].tolist()
    assert centiles == pytest.approx([50, 2.5, np.nan], abs=0.01, nan_ok=True)


def test_controls_are_never_guessed(panel):
    cohort = panel()
    blank = changed(cohort, diagnosis=cohort.table["diagnosis"].where(lambda d: d.isna()))
    assert len(norms.choose_people(blank).controls) == 240
    assert norms.choose_people(blank, panel(seed=1)).controls.empty
    grouped = replace(blank, details=pd.DataFrame({"group": ["x", "y"] * 120}))
    with pytest.raises(MorphoError, match="control_group"):
        norms.choose_people(grouped)
    assert len(norms.choose_people(grouped, control_group="X").controls) == 120
    with pytest.raises(MorphoError, match="give a reference"):
        norms.choose_people(cohort.take(cohort.table["diagnosis"] == "Ill"))


def test_a_reference_serves_patients_alone_only_on_the_same_scale(panel):
    cohort, reference = panel(), panel(seed=1)
    patients = cohort.take(cohort.table["diagnosis"] == "Ill")
    data, scores = scored(patients, reference)
    assert scores.z["p0"].mean() < -0.4 and abs(scores.z["p1"].mean()) < 0.3
    with pytest.raises(MorphoError, match="own controls"):
        norms.held_out(data, scores)
    with pytest.raises(MorphoError, match="other units"):
        scored(changed(patients, **patients.table[cohort.features] + 50), reference)
    with pytest.raises(MorphoError, match="Bridging"):
        scored(replace(patients, software="ANTs"), replace(reference, software="FreeSurfer"))


def test_own_controls_bridge_to_a_reference_on_another_scale(panel):
    cohort = panel()
    shifted = changed(cohort, **2 * cohort.table[cohort.features] + 20)
    found = calibration.summarise(norms.held_out(*scored(shifted, panel(n=600, seed=1)))[0])
    assert abs(found["mean"].value) < 0.1 and 0.85 < found["sd"].value < 1.2


def test_people_in_both_leave_the_reference(open_data):
    data = norms.choose_people(load_cohort("oasis1"), load_cohort("open-lifespan"))
    assert len(data.controls) == 313 and len(data.outside) == 557


def test_real_controls_are_calibrated_at_each_site(open_data):
    z, people = norms.held_out(*scored(load_cohort("open-lifespan")))
    sites = calibration.by_group(z, people["site"]).query("statistic == 'sd'")
    assert len(sites) == 4 and sites["value"].between(0.85, 1.2).all()
