"""Roles, clocks and wide tables: what a column is taken for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data import checks


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    person, years = np.repeat(np.arange(30), 4), np.tile(np.arange(4.0), 30)
    onset = rng.uniform(0.5, 6, 30)[person]
    ill = years > onset
    return pd.DataFrame(
        {
            "subject": person,
            "years": years,
            "age": 70 + years,
            "sex": "F",
            "diagnosis": np.where(ill, "Dementia", "CN"),
            "grip": rng.normal(30, 5, 120) - 5 * ill,
            "falls": rng.integers(0, 3, 120),
            "onset": onset,
            "school": np.where(years == 0, person % 9, np.nan),
            "rating": ill * rng.integers(1, 3, 120),
            "countdown": 12 * (onset - years),
            "genotype": np.where(years == 1, np.where(person % 2, "3/4", "3/3"), None),
        }
    )


def test_columns_that_give_the_answer_away_are_set_aside(study, write):
    cohort = load_cohort(write("a.csv", study.to_csv(index=False)))
    assert cohort.features == ["falls", "grip"]
    for said in ("person: onset, school.", "diagnosis: rating.", "time: countdown."):
        assert said in " ".join(cohort.notes)


def test_one_visit_each_says_nothing_about_change(study, write):
    cohort = load_cohort(write("a.csv", study.query("years == 3").to_csv(index=False)))
    assert {"grip", "onset"} <= set(cohort.features) and "rating" not in cohort.features


def test_yaml_brings_them_back(study, write):
    write("a.csv", study.to_csv(index=False))
    text = "path: a.csv\nfeatures: [rating]\ncovariates: [School, genotype, falls, age]"
    cohort = load_cohort(write("my.yaml", text))
    assert cohort.features == ["grip", "rating"]
    assert cohort.covariates == ["School", "genotype", "falls"]
    assert cohort.details.loc[4:7, ["School", "genotype"]].to_numpy().tolist() == [[1, "3/4"]] * 4
    assert (
        cohort.details["falls"].tolist()
        == study.loc[
            study["subject"].astype(str).sort_values(kind="stable").index, "falls"
        ].tolist()
    )
    with pytest.raises(MorphoError, match="Did you mean 'school'"):
        load_cohort(write("my.yaml", "path: a.csv\ncovariates: [scool]"))


def test_own_stages_groups_and_children(write):
    write("a.csv", "id,age,sex,dx,group,MMSE\nA,6,F,well,,9\nA,8,,Ill,2,8\nB,7,,Well,a\xa0b,7")
    cohort = load_cohort(write("my.yaml", "path: a.csv\nstages: [Well, Ill]"))
    assert cohort.stages == ("Well", "Ill") and cohort.table["diagnosis"].cat.ordered
    assert cohort.details["group"].tolist() == ["2", "2", "a b"]
    table = checks.table_one(cohort).set_index("By first diagnosis")["Well"]
    assert table[["People", "Worse at last diagnosis"]].tolist() == ["2", "1 (50%)"]
    assert checks.suspect_values(cohort).empty
    with pytest.raises(MorphoError, match="two or more different"):
        load_cohort(write("my.yaml", "path: a.csv\nstages: [Well, well]"))


def test_deaths(write):
    head = "id,date,age,sex,MMSE,death_date\n"
    rows = "A,2020-01-01,70,F,29,{}\nA,2021-01-01,71,F,28,\nB,2020-01-01,70,F,29,"
    ages = load_cohort(write("a.csv", head + rows.format("2023-01-01"))).details["death_age"]
    assert ages.tolist() == pytest.approx([73, 73, np.nan], abs=0.01, nan_ok=True)
    with pytest.raises(MorphoError, match="for A, a visit comes after the death"):
        load_cohort(write("a.csv", head + rows.format("2020-06-01")))
    with pytest.raises(MorphoError, match="more than one value"):
        load_cohort(write("a.csv", "id,age,sex,MMSE,death_age\nA,70,F,1,80\nA,71,F,1,81"))


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        (
            "date,age",
            ["2010-01-01,70", "2011-01-01,71", "2021-01-01,72"],
            "row 4.*'date' and 'age'",
        ),
        ("days,date,age", ["0,2010-01-01,70", "200,2011-01-01,71"], "row 3.*'date' and 'days'"),
        ("dob,date,age", ["1950-01-01,2010-01-01,70"], "row 2.*date of birth"),
    ],
)
def test_clocks_that_disagree(write, columns, rows, message):
    text = "\n".join([f"id,sex,MMSE,{columns}", *(f"A,F,29,{row}" for row in rows)])
    with pytest.raises(MorphoError, match=message):
        load_cohort(write("a.csv", text))


@settings(max_examples=20, deadline=None)
@given(
    st.floats(1, 95),
    st.lists(st.integers(30, 900), min_size=1, max_size=5),
    st.sampled_from([0, 1]),
)
def test_rounding_is_no_disagreement(tmp_path_factory, first_age, waits, digits):
    days = np.cumsum([0, *waits])
    table = pd.DataFrame({"id": "A", "sex": "F", "MMSE": 29, "days": days})
    table["date"] = pd.Timestamp("2000-01-01") + pd.to_timedelta(days, unit="D")
    table["age"] = np.minimum(first_age + days / 365.25, 90).round(digits)
    table.to_csv(path := tmp_path_factory.mktemp("clocks") / "a.csv", index=False)
    assert load_cohort(path).table["years"].tolist() == pytest.approx(days / 365.25)


@pytest.mark.parametrize(
    "text",
    [
        "id,sex,age,MMSE,MMSE_y2\nA,F,70,29,25",
        "id,sex,age,baseline_mmse,24m_mmse\nA,F,70,29,25",
        "id,sex,age.1,age.2,MMSE.1,MMSE.2\nA,F,70,72,29,25",
        "id,sex,age,age_fu,MMSE,MMSE_fu\nA,F,70,72,29,25",
        "id,sex,age,date_V1,date_V2,MMSE_V1,MMSE_V2\nA,F,70,2020-01-01,2022-01-01,29,25",
        "record_id,redcap_repeat_instance,age,sex,date,MMSE\n"
        "A,,70,F,,\nA,1,,,2020-01-01,29\nA,2,,,2022-01-01,25",
        "record_id,redcap_event_name,age,sex,MMSE\nA,baseline_arm_1,70,F,29\nA,year_2_arm_1,,,25",
    ],
)
def test_layouts_of_the_same_two_visits(write, text):
    cohort = load_cohort(write("a.csv", text))
    assert cohort.features == ["MMSE"]
    assert cohort.table[["age", "MMSE"]].round(1).to_numpy().tolist() == [[70, 29], [72, 25]]


def test_items_and_sequences_are_not_visits(write):
    text = "id,sex,age,MMSE_1,MMSE_2,signal_T1,signal_T2,walk_10m,walk_400m\nA,F,70,1,0,5,6,9,300"
    assert len(load_cohort(write("a.csv", text)).features) == 6
