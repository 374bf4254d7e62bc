from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal

from morpho_utils.data import map_features
from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import Estimate
from morpho_utils.methods import UMAPMap, VisitMap
from morpho_utils.studies import finer_transitions, islands, own_map, paths, template
from morpho_utils.studies.records import Published


@pytest.fixture(scope="module")
def people():
    cohort = simulate("simulated", n_people=200, random_state=3)
    return paths.choose_people(cohort, map_features(cohort))


@pytest.fixture(scope="module")
def mapped(people):
    steps = VisitMap(paths.norms_for(people.cohort, people.features), UMAPMap(n_epochs=20))
    return own_map.fit(people, steps)


def test_a_mirrored_map_is_turned_back_with_everyone_on_it(people, mapped):
    fitted, scans = mapped
    assert (
        paths.read_axes(fitted, scans[scans["role"] == "space"])[1]["r_axis1_entorhinal"].value > 0
    )
    mirrored = paths.oriented(fitted, own_map.UPWARD)
    mirrored.map_.embedding_[:, 1] *= -1
    again = paths.oriented(mirrored, own_map.UPWARD)
    placed = again.transform(people.scans, groups=people.scans["subject"])
    np.testing.assert_allclose(placed, scans[["x", "y"]])


def test_the_choice_is_among_the_papers_numbers_of_clusters(people, mapped):
    trial = paths.choose_and_test(mapped[1], people.lengths, n_repeats=1)
    assert set(trial.aucs["n_clusters"]) == {3, 4, 5, 6}


def test_the_same_eight_people_are_on_both_maps(mapped):
    shown = own_map.eight_people({"one": mapped[1], "two": mapped[1]}).dropna(subset="person")
    assert shown.groupby(["map", "outcome"])["subject"].nunique().tolist() == [4] * 4
    assert shown["subject"].nunique() == 8 and set(shown["role"]) == {"validation"}


def test_a_map_of_tests_speaks_of_visits(people):
    tests = replace(people, features=["MMSE", "FAQ"])
    assert people.flow["step"].str.contains("scan").any() and not people.caveat
    assert not tests.flow["step"].str.contains("scan").any() and tests.caveat


def twice_each(groups):
    who = np.repeat(np.arange(20), 2)
    visits = pd.DataFrame({"fine_transition": [f"{group} → MCI" for group in groups]})
    filled = pd.DataFrame({"age_bl": 60.0 + who, "FAQ_bl": 1.0})
    return Published(visits, filled, None, np.full(40, "MCI → MCI"), who.astype(str), None, None)


def test_named_variables_are_tested_by_visit_and_by_person():
    rows, labels = twice_each(["LMCI"] * 40), np.repeat([0, 1], 20)
    visits, people = islands.named_variables(rows, labels).to_dict("records")
    age = rows.filled["age_bl"]
    assert (visits["among"], visits["at baseline"], visits["people"]) == ("Everyone", "age", 20)
    assert visits["H"] == pytest.approx(kruskal(age[:20], age[20:]).statistic)
    assert people["p"] == pytest.approx(2 * kruskal(age[:20:2], age[20::2]).pvalue)


def test_a_cohort_without_finer_groups_has_no_finer_target():
    with pytest.raises(MorphoError, match="finer"):
        finer_transitions.as_published(twice_each(["MCI"] * 40), np.zeros((40, 2)))


@pytest.mark.parametrize(
    ("lle", "line", "words"), [(0.3, 0.9, "no clear V"), (0.9, 0.9, "also"), (0.9, 0.1, "does not")]
)
def test_the_verdict_on_the_shape_follows_both_bends(lle, line, words):
    bends = {"bend_lle": Estimate.point(lle, 50), "bend_one_gradient": Estimate.point(line, 50)}
    assert words in template.judge_shape(bends)


def test_a_blank_region_is_predicted_and_not_taken_as_average(people, mapped):
    fitted, scans = mapped[0], people.scans.dropna(subset=people.features)
    some = people.features[::5]
    whole, gappy = (
        fitted.z_scores(t) for t in (scans, scans.assign(**dict.fromkeys(some, np.nan)))
    )
    assert np.mean((gappy - whole)[:, ::5] ** 2) < 0.7 * np.mean(whole[:, ::5] ** 2)
    alone = fitted.z_scores(scans.iloc[:1].assign(**dict.fromkeys(some, np.nan)))
    np.testing.assert_allclose(alone, gappy[:1])
