from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from morpho_utils.evaluation.records_ladder import MAX_VISITS, records_ladder, some_people
from threadpoolctl import threadpool_limits

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.data.selection import map_features
from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up, forecast, forecast_scores, ladders
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import UMAPMap

UMAP = UMAPMap(n_epochs=20)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def prepare(cohort):
    features = map_features(cohort)
    flow = follow_up.measured_visits(cohort, features)
    visits = flow.visits
    return (
        visits,
        follow_up.landmarks(cohort, flow, end_stage="Dementia", horizon_years=3),
        NormativeScores(features),
    )


def forecasts(cohort, fold):
    visits, outcomes, norms = prepare(cohort)
    maps = forecast.fold_maps(visits, fold, norms, UMAP)
    models = forecast.rivals(maps[0], HazardModel(), forecast.AtlasForecast())
    return forecast.cross_validate(models, maps, outcomes)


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
    visits, landmarks, _ = prepare(cohort)
    outcomes = landmarks[landmarks["scored"]]
    by_person = forecast.folds_of_people(visits, "Dementia")
    by_site = forecast.folds_of_sites(visits, outcomes)
    for fold, unit in [(by_person, "subject"), (by_site, "subject"), (by_site, "site")]:
        assert fold.nunique() == 5
        assert fold.groupby(visits[unit]).nunique().max() == 1
    assert forecast.folds_of_sites(visits.assign(site="one"), outcomes) is None


def test_a_later_visit_changes_no_earlier_forecast(cohort):
    """Through the whole pipeline, for every model. Nor does it change a fold-mate's forecast."""
    fold = forecast.folds_of_people(prepare(cohort)[0], "Dementia") % 2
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
    return forecast_scores.auc(outcomes, forecast.cross_validate({"m": model}, maps, outcomes)["m"])


def test_intervals_cover_a_half_in_null_cohorts():
    found = pd.DataFrame(vars(null_auc(seed, HazardModel())) for seed in range(100))
    assert found["value"].mean() == pytest.approx(0.5, abs=0.02)
    assert 0.9 <= ((found["low"] <= 0.5) & (found["high"] >= 0.5)).mean() < 1


def climb_atlas(cohort):
    norms = NormativeScores(map_features(cohort))
    models = HazardModel(), forecast.AtlasForecast()
    return ladders.atlas_ladder(cohort, norms, UMAP, *models, start_stage="MCI")


def climb_template(cohort):
    return ladders.template_ladder(cohort, end_stage="Dementia")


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
    once = replace(cohort, table=cohort.table[first], details=cohort.details[first])
    assert not follow_up.can_forecast(prepare(once)[1])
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
