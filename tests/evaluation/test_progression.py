import numpy as np
import pandas as pd
import pytest

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.evaluation.progression import examples, outcomes, readings


def paths(slopes, noise=0.1, n_visits=5):
    years = np.tile(np.arange(n_visits, dtype=float), len(slopes))
    error = np.random.default_rng(0).normal(0, noise, len(years))
    subject = np.repeat([f"P{i}" for i in range(len(slopes))], n_visits)
    x = np.repeat(slopes, n_visits) * years + error
    return pd.DataFrame(
        {"subject": subject, "years": years, "x": x, "y": 0.0, "probability": years / 10}
    )


def test_four_readings_by_hand():
    scans = paths([0.5, -1, 1, 1, 1, 1], noise=1e-6).iloc[:-4]
    table = readings(scans, [3, -1, 0.5, 1]).iloc[[0, 1, -1]]
    assert table["location"].tolist() == [0.75, 0, 0.25]
    assert table["probability"].tolist() == [0.4, 0.4, 0]
    assert table["direction"].tolist() == ["right", "left", "not followed"]
    np.testing.assert_allclose(table["rate"], [0.5, -1, np.nan], atol=1e-4)


def test_noise_alone_is_given_a_direction_one_time_in_twenty():
    named = readings(paths(np.zeros(2000)), [0])["direction"] != "unclear"
    assert named.mean() == pytest.approx(0.05, abs=0.015)


def test_no_direction_is_named_where_noise_is_unknown():
    assert set(readings(paths([5, -5], n_visits=2), [0])["direction"]) == {"unclear"}


def test_outcomes_need_the_starting_stage_and_a_later_diagnosis():
    stages = ["MCI Dementia ?", "MCI Dementia MCI", "CN MCI Dementia", "MCI ? ?"]
    diagnosis = pd.Series(" ".join(stages).split()).replace("?", None).astype(DIAGNOSIS)
    visits = paths(np.zeros(4), n_visits=3).assign(diagnosis=diagnosis)
    cohort = Cohort("toy", "simulated", visits, [], pd.DataFrame())
    found = outcomes(visits[visits["years"] == 0], cohort, "MCI", "Dementia")
    assert found.to_dict() == {"P0": "Converter", "P1": "Stable"}


def test_examples_span_the_rates():
    people = readings(paths(np.arange(9.0)[::-1]), [0])
    assert examples(people, 3) == ["P7", "P4", "P1"]
    assert examples(people.head(2), 6) == ["P1", "P0"]
    assert examples(people.head(0), 6) == []
