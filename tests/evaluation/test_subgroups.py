import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.rank_tests import kruskal_table
from morpho_utils.evaluation.subgroups import anatomy, find_subgroups, index_visits, later_slopes


def test_the_planted_patterns_are_found_and_differ_in_later_decline():
    cohort = simulate("simulated")
    index = index_visits(cohort.visits, "Dementia", anatomy(cohort.features))
    groups = find_subgroups(index)
    assert index["subject"].is_unique
    assert groups.found and groups.labels.nunique() == 2
    assert adjusted_rand_score(cohort.truth["pattern"][index.index], groups.labels) > 0.5
    decline = later_slopes(cohort.visits, index, "ADAS13")
    assert kruskal_table(decline.to_frame(), groups.labels)["p"][0] < 0.05


def test_none_are_claimed_in_a_cohort_without_patterns():
    cohort = simulate("simulated-null", n_people=1200)
    index = index_visits(cohort.visits, "Dementia", anatomy(cohort.features))
    assert not find_subgroups(index).found


def test_a_skewed_gradient_and_a_sex_difference_are_not_subgroups():
    rng = np.random.default_rng(0)
    male = rng.random((400, 1)) < 0.5
    values = np.exp(rng.normal(size=(400, 1)) + 0.5 * rng.normal(size=(400, 6)))
    values[:, :2] *= np.exp(3 * male)
    index = (
        pd.DataFrame(values).add_prefix("v").assign(age=70.0, sex=np.where(male[:, 0], "M", "F"))
    )
    assert not find_subgroups(index).found
    with pytest.raises(MorphoError, match="there are 20 people"):
        find_subgroups(index.head(20))


def test_later_slopes_leave_out_the_index_visit():
    visits = pd.DataFrame(
        {"subject": list("aaaabb"), "years": [0, 1, 2, 4, 0, 1], "score": [99, 1, 3, 7, 0, 5]}
    )
    np.testing.assert_allclose(later_slopes(visits, visits.iloc[[0, 4]], "score"), [2, np.nan])
