"""What is unknown about a person widens their answer or withholds it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort, load_map
from morpho_utils.charts.labels import region_name
from morpho_utils.data import one_person
from morpho_utils.data.simulate import simulate
from morpho_utils.methods import UMAPMap
from morpho_utils.publish import PersonPages
from morpho_utils.studies import person_report

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def halves():
    cohort = simulate("simulated", n_people=900)
    first = cohort.table["subject"].astype(int) % 3 > 0
    return cohort.take(first), cohort.take(~first)


@pytest.fixture(scope="module")
def saved(halves):
    return person_report.default_map(halves[0], UMAPMap())


def with_table(cohort, table):
    return replace(cohort, table=table, details=pd.DataFrame(index=table.index), truth=None)


def page(saved, cohort, folder):
    pages = PersonPages(
        saved, positions := saved.place(cohort), *person_report.read(saved, cohort, positions)
    )
    index, first, *_ = pages.write(folder, [])
    return index.read_text("utf-8"), first.read_text("utf-8")


@pytest.mark.parametrize("days", [9, -9])
def test_a_diagnosis_on_another_row_counts(saved, halves, days):
    table = halves[1].table.dropna(subset=["diagnosis", saved.features[0]])
    clinic, scans = table.drop(columns=saved.features), table.drop(columns="diagnosis")
    rows = pd.concat([clinic, scans.assign(years=scans["years"] + days / 365)])
    apart = with_table(halves[1], rows.sort_values(["subject", "years"], ignore_index=True))
    found, expected = (
        saved.place(apart),
        saved.place(with_table(apart, table.reset_index(drop=True))),
    )
    assert found["risk"][found["diagnosis"] == "Dementia"].isna().all()
    np.testing.assert_allclose(found["risk"], expected["risk"])


def test_a_later_diagnosis_is_mentioned(saved, halves, tmp_path):
    table = halves[1].table.dropna(subset=saved.features).query("diagnosis == 'MCI'")[:1]
    later = table[["subject", "age", "sex", "site"]].assign(
        years=table["years"] + 2, diagnosis="Dementia"
    )
    table = pd.concat([table, later], ignore_index=True).astype(table.dtypes)
    for text in page(saved, with_table(halves[1], table), tmp_path):
        assert "Diagnosed Dementia, 2.0 years after" in text


def test_blank_regions_are_named_and_are_not_taken_for_average(tmp_path):
    saved, people = load_map(STORED / "lle_template.npz"), load_cohort(STORED / "people.csv")
    blank = ["lh_entorhinal_thickness"]
    gappy = replace(people, table=people.table.assign(**dict.fromkeys(blank, np.nan)))
    whole, found = saved.place(people), saved.place(gappy)
    given = found["probability"].notna()
    assert found["withheld"].str.contains("blank").any() and given.any()
    assert (found["probability"] - whole["probability"])[given].abs().max() < 0.2
    named = page(saved, gappy, tmp_path)[1].partition("Not measured")[2]
    assert all(region_name(name) in named for name in blank)


def test_gaps_widen_a_risk(saved, halves):
    new = halves[1]
    blank = [name for name in saved.features if "temporal" in name or "entorhinal" in name]
    whole = saved.place(new)
    found = saved.place(replace(new, table=new.table.assign(**dict.fromkeys(blank, np.nan))))
    both = whole["risk"].notna() & found["risk"].notna()
    assert whole["risk"].between(found["low"], found["high"])[both].mean() > 0.95
    assert (found["high"] - found["low"]).median() > (whole["high"] - whole["low"]).median()


@pytest.mark.parametrize("offset", [-0.1, 0.1])
def test_a_new_scanner_widens_a_risk_and_is_named(saved, halves, offset, tmp_path):
    new = halves[1]
    moved = replace(new, table=new.table.assign(site="new", **(new.table[saved.features] + offset)))
    known, found = saved.place(new), saved.place(moved)
    both = known["risk"].notna() & found["risk"].notna()
    assert known["risk"].between(found["low"], found["high"])[both].mean() > 0.95
    alone = one_person(moved, found["subject"][0])
    pd.testing.assert_frame_equal(
        saved.place(alone), found[found["subject"] == found["subject"][0]]
    )
    assert "has not met this scanner" in page(saved, alone, tmp_path)[1]


def test_healthy_people_of_another_study_are_seldom_beyond_two(open_data, shared):
    saved = person_report.default_map(load_cohort("ixi-freesurfer"), UMAPMap(n_epochs=20))
    z = saved.z_for_age(load_cohort(shared / "samples" / "aomic_tables"))
    assert 0.02 < (z.abs() > 2).mean(axis=None) < 0.1


def test_the_text_of_an_id_changes_nothing(saved, halves):
    names = halves[0].table["subject"].unique()
    for cohort, own in zip(halves, (True, False), strict=True):
        renamed = pd.Series(names[::-1][pd.factorize(cohort.table["subject"])[0]])
        found, expected = (
            saved.place(c)
            for c in (replace(cohort, table=cohort.table.assign(subject=renamed)), cohort)
        )
        pd.testing.assert_frame_equal(
            found.drop(columns="subject"), expected.drop(columns="subject")
        )
        assert (found["in_training"] == own).all()


def test_one_person_on_a_map_with_no_thickness(open_data):
    cohort = load_cohort("oasis2")
    saved = person_report.default_map(cohort, UMAPMap(n_epochs=20))
    assert len(saved.place(one_person(cohort, "OAS2_0001"))) == 2


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("lle_template", "Resemblance"),
        ("adni_space_embedding", "Share affected"),
        ("does_it_predict", "Risk"),
    ],
)
def test_only_a_forecast_is_headed_risk_and_nobody_goes_unnamed(name, heading, tmp_path):
    table = pd.read_csv(STORED / "people.csv")
    table.loc[table["subject"] == "new-1002", table.filter(like="thickness").columns] = np.nan
    table.loc[table["subject"] == "new-1003", "age"] = np.nan
    table.to_csv(tmp_path / "people.csv", index=False)
    cohort = load_cohort(tmp_path / "people.csv")
    index, first = page(load_map(STORED / f"{name}.npz"), cohort, tmp_path / "pages")
    assert f"{heading}, %" in index and f"<dt>{heading}</dt>" in first
    assert all(who in index.partition("Not placed")[2] for who in ("new-1002", "new-1003"))
    with pytest.raises(MorphoError, match="left out on reading .no age"):
        one_person(cohort, "new-1003")


def test_z_scores_from_other_norms_need_controls():
    saved = load_map(STORED / "nomis_reference_embedding.npz")
    raw = simulate("simulated", n_people=300)
    raw = replace(raw, table=raw.table.assign(site="here"))
    z = 1.12 * saved.prepare[0].z_scores(raw.visits) + 0.6
    scores = replace(
        raw, table=raw.table.assign(**pd.DataFrame(z, columns=saved.features)), normalised=True
    )
    with pytest.raises(MorphoError, match="other norms"):
        saved.place(scores)
    found, expected = (saved.adapt(cohort).place(cohort)["x"] for cohort in (scores, raw))
    assert (found - expected).abs().median() < 0.1 * expected.std()
