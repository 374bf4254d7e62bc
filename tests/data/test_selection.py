import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data import selection, trajectories
from morpho_utils.data.cohort import DIAGNOSIS
from morpho_utils.data.diagnoses import choose_stages, diagnosis_at
from morpho_utils.data.simulate import simulate


def test_yearly_bins_keep_the_nearest_scan_within_five_months():
    visits = pd.DataFrame({"subject": "a", "years": [1, 1.1, 1.5, 1.9, 2.05, 3.45, 4.4]})
    assert visits["years"][trajectories.on_yearly_grid(visits)].tolist() == [1, 2.05, 4.4]


def test_only_a_lone_first_scan_at_another_field_strength_goes():
    strengths = {"a": [1.5, 3, 3], "b": [1.5, 1.5, 3], "c": [3, 3], "d": [1.5], "e": [None, 3]}
    rows = [(name, field) for name, fields in strengths.items() for field in fields]
    visits = pd.DataFrame(rows, columns=["subject", "field_strength"])
    assert visits.index[trajectories.before_field_change(visits)].tolist() == [0]


def test_every_visit_is_kept_or_counted():
    cohort = simulate("simulated", n_people=300)
    chosen = trajectories.choose_trajectories(
        cohort, selection.map_features(cohort), "MCI", "Dementia"
    )
    assert chosen.flow["visits left out"].sum() + len(chosen.scans) == len(cohort.table)
    people = chosen.scans.groupby("subject", sort=False)["diagnosis"]
    assert (people.first() == "MCI").all() and (people.size() >= 2).all()
    last = cohort.table.groupby("subject")["diagnosis"].last()[chosen.converter.index]
    assert chosen.converter.tolist() == (last == "Dementia").tolist()


def test_a_diagnosis_holds_for_nearby_rows():
    years = [0, 0.02, 0.8, 1.5, 1.98, 2, 0]
    stages = pd.Series(["CN", None, None, None, None, "MCI", None], dtype=DIAGNOSIS)
    table = pd.DataFrame({"subject": list("aaaaaab"), "years": years, "diagnosis": stages})
    assert diagnosis_at(table).cat.codes.tolist() == [0, 0, 0, -1, 1, 1, -1]


def test_one_scan_each_compares_patients_with_controls_of_their_age(open_data):
    cohort = load_cohort("oasis1")
    stages = choose_stages(cohort)
    chosen = trajectories.choose_trajectories(cohort, selection.map_features(cohort), *stages)
    ages = chosen.scans.groupby("outcome")["age"].min()
    assert not chosen.longitudinal and chosen.converter.sum() == 100
    assert ages["Control"] >= ages["Patient"] >= 60


def test_a_cohort_without_patients_is_told_what_it_needs():
    cohort = simulate("simulated-reference", n_people=50)
    with pytest.raises(MorphoError, match="at least 10 people who reach Dementia"):
        trajectories.choose_trajectories(cohort, cohort.features, *choose_stages(cohort))
    with pytest.raises(MorphoError, match="Did you mean 'eTIV'"):
        selection.map_features(cohort, "etIV")
