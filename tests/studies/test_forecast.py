from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.data.selection import map_features
from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up
from morpho_utils.evaluation.forecast_scores import Scores
from morpho_utils.methods import VisitMap
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import UMAPMap
from morpho_utils.studies import forecast, ladders, own_map, paths, rivals
from morpho_utils.studies.ladders import MAX_VISITS, records_ladder, some_people

UMAP = UMAPMap(n_epochs=20)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def pipeline(cohort):
    return VisitMap(NormativeScores(map_features(cohort)), UMAP)


def forecasts(cohort, fold):
    question = forecast.ask(cohort)
    maps = forecast.fold_maps(pipeline(cohort), question.visits, fold)
    models = rivals.rivals(maps[0], question.hazard_model(), rivals.AtlasForecast())
    return forecast.held_out_risks(models, maps, question.landmarks)


@pytest.fixture(scope="module")
def cohort():
    return simulate("simulated", n_people=400)


def test_landmarks_by_hand():
    courses = {
        "converts": ["MCI", "MCI", None, "Dementia", "MCI"],
        "stays": ["MCI"] * 5,
        "leaves": ["MCI", "MCI", None, None, None],
    }
    table = pd.DataFrame(
        {
            "subject": f"{name}{copy}",
            "years": float(year),
            "age": 70.0,
            "diagnosis": stage,
            "a": 1.0,
        }
        for copy in range(10)
        for name, stages in courses.items()
        for year, stage in enumerate(stages)
    ).astype({"diagnosis": DIAGNOSIS})
    table.loc[table["diagnosis"] == "Dementia", "a"] = np.nan  # an outcome needs no scan
    people = Cohort("toy", "simulated", table, ["a"], pd.DataFrame(index=table.index))
    flow = follow_up.measured_visits(people, ["a"])
    found = follow_up.landmarks(people, flow, end_stage="Dementia", horizon_years=3)
    assert flow.table["visits left out"].sum() == len(table) - len(found)
    found = found[found["scored"]]
    assert found.loc[:14, ["time", "case", "weight"]].T.to_dict("list") == {
        0: [3, True, pytest.approx(1.5)],
        1: [2, True, 1],
        5: [4, False, pytest.approx(1.5)],
        6: [3, False, 1],
        10: [1, False, 0],
    }
    assert follow_up.count_people(found) == (10, 10)
    assert not follow_up.can_forecast(found)


def test_no_person_or_site_is_on_both_sides(cohort):
    question = forecast.ask(cohort)
    visits, by_person, by_site = question.visits, question.fold, forecast.folds_of_sites(question)
    for fold, unit in [(by_person, "subject"), (by_site, "subject"), (by_site, "site")]:
        assert fold.nunique() == 5
        assert fold.groupby(visits[unit]).nunique().max() == 1
    with pytest.raises(MorphoError, match="too few sites"):
        forecast.folds_of_sites(replace(question, visits=visits.assign(site="one")))


def test_a_later_visit_changes_no_earlier_forecast(cohort):
    """Through the whole pipeline, for every model. Nor does it change a fold-mate's forecast."""
    fold = forecast.ask(cohort).fold % 2
    table = cohort.table.copy()
    tested = table["subject"].isin(table["subject"][fold.index[fold == 0]])
    later = tested & (table["years"] > 1.5)
    table.loc[later, cohort.features] *= 0.8
    table.loc[later & table["diagnosis"].notna() & (table["years"] > 4.5), "diagnosis"] = "Dementia"
    before, after = forecasts(cohort, fold), forecasts(replace(cohort, table=table), fold)
    earlier, changed = (fold.index[(fold == 0) & rows[fold.index]] for rows in (~later, later))
    pd.testing.assert_frame_equal(before.loc[earlier], after.loc[earlier])
    moved = (before.loc[changed] != after.loc[changed]).any()
    assert moved.drop(["Age"]).all()


def null_auc(seed, model, n=120):
    """Cross-validate on people with three visits, whose lasting positions foretell nothing."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n), 3)
    traits = rng.normal(size=(n, 3))[person] + rng.normal(0, 0.3, (3 * n, 3))
    visits = pd.DataFrame(traits, columns=["x", "y", "age"])
    visits = visits.assign(subject=person, years=np.tile([0.0, 1, 2], n))
    onset, exit = rng.exponential(8, n)[person], rng.uniform(2, 9, n)[person]
    fold = rng.permutation(n)[person] % 5
    outcomes = visits[["subject"]].assign(
        time=np.minimum(onset, exit) - visits["years"],
        event=onset < exit,
        stratum=visits["years"],
        fold=fold,
    )
    outcomes = follow_up.weigh(outcomes[outcomes["time"] > 0], 3)
    maps = [visits.assign(held_out=fold == number) for number in range(5)]
    return Scores(outcomes, forecast.held_out_risks({"m": model}, maps, outcomes)["m"]).auc()


def test_intervals_cover_a_half_in_null_cohorts():
    found = pd.DataFrame(vars(null_auc(seed, HazardModel())) for seed in range(100))
    assert found["value"].mean() == pytest.approx(0.5, abs=0.02)
    assert 0.9 <= ((found["low"] <= 0.5) & (found["high"] >= 0.5)).mean() < 1


def climb_atlas(cohort):
    question = forecast.ask(cohort, start_stage="MCI")
    return ladders.atlas_ladder(question, pipeline(cohort), rivals.AtlasForecast())


def climb_template(cohort):
    return ladders.template_ladder(forecast.ask(cohort, end_stage="Dementia"))


def test_the_first_step_of_a_ladder_is_the_papers_own_study(cohort):
    people = paths.choose_people(cohort, map_features(cohort))
    own = VisitMap(paths.norms_for(cohort, people.features), UMAPMap(n_neighbors=16))
    trial = paths.choose_and_test(own_map.fit(people, own)[1], people.lengths)
    assert climb_atlas(cohort)["value"][0] == trial.test_auc.value


def test_one_scan_and_later_clinic_visits_are_enough_for_a_forecast(cohort):
    table = cohort.table.copy()
    later = table["subject"].duplicated() | (table["diagnosis"] == "Dementia")
    table.loc[later, map_features(cohort)] = np.nan
    clinic = replace(cohort, table=table)
    question = forecast.ask(clinic)
    assert question.answerable
    assert (
        Scores(question.outcomes, forecasts(clinic, question.fold)["Map and diagnosis"]).auc().low
        > 0.6
    )
    people = paths.choose_people(clinic, question.features)
    assert people.chosen.followed and not people.chosen.longitudinal
    last = table.groupby("subject")["diagnosis"].last()[people.role.index]
    assert people.chosen.converter.tolist() == (last == "Dementia").tolist()


@pytest.mark.parametrize("climb", [climb_atlas, climb_template, records_ladder])
def test_sound_steps_sit_at_chance_without_signal(climb):
    steps = climb(simulate("simulated-null", n_people=200))
    sound = steps[steps["protocol"] == "Sound"]
    assert steps["protocol"][0] == "As published"
    assert len(sound) >= 2
    assert sound["chance"].between(sound["low"], sound["high"]).all()
    if climb is records_ladder:
        assert steps["low"][0] > steps["chance"][0]


def test_one_scan_each_gets_only_the_ladder_that_it_supports(cohort):
    first = ~cohort.table["subject"].duplicated()
    once = cohort.take(first)
    assert not forecast.ask(once).answerable
    for climb in (climb_atlas, records_ladder):
        with pytest.raises(MorphoError):
            climb(once)
    steps = climb_template(once)
    assert "As published" not in set(steps["protocol"])
    assert (steps.query("protocol == 'Sound'")["low"] > 0.5).all()


def test_a_sample_keeps_people_whole():
    whole = simulate("simulated-null", n_people=500)
    table = some_people(whole).table
    assert MAX_VISITS - 7 < len(table) <= MAX_VISITS
    assert len(table) == whole.table["subject"].isin(table["subject"]).sum()
