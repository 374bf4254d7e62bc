"""A person's page says what its map knows, on one sheet."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from scipy.special import ndtr

from morpho_utils import load_cohort, load_map
from morpho_utils.data import one_person
from morpho_utils.data.regions import DESIKAN, DKT, cortical_names
from morpho_utils.data.selection import first_visits
from morpho_utils.data.simulate import simulate
from morpho_utils.evaluation.growth import CENTILES
from morpho_utils.evaluation.readings import Staging, unitless_axes
from morpho_utils.publish import PersonPages
from morpho_utils.studies import forecast, person_report, progression

STORED = Path(__file__).parents[1] / "stored"


def fitted(cohort):
    question = forecast.ask(cohort)
    return progression.freeze(progression.model_for(question), question)


@pytest.fixture(scope="module")
def cohort():
    return simulate("simulated", n_people=400)


@pytest.fixture(scope="module")
def saved(cohort):
    return fitted(cohort)


@pytest.fixture(scope="module")
def patient(cohort, saved):
    """A real person with twenty dated scans, gaps, no sex, and a scanner of their own."""
    scans = cohort.table.dropna(subset=saved.features).query("diagnosis == 'MCI'")
    years = np.arange(20) / 2
    table = scans.iloc[[0] * 20].reset_index(drop=True)
    noise = np.random.default_rng(0).normal(1 - years[:, None] / 200, 0.02, (20, 68))
    table[saved.features] *= noise
    table.loc[19, saved.features[:9]] = np.nan
    table = table.assign(subject="<b>007</b>", years=years, age=68 + years, site="new", sex=None)
    details = pd.DataFrame({"date": pd.date_range("2010-01-01", periods=20, freq="6MS")})
    return replace(cohort, table=table, details=details, truth=None, kind="restricted")


def pages(saved, cohort):
    positions = saved.place(cohort)
    return PersonPages(saved, positions, *person_report.read(saved, cohort, positions))


def text_of(pages):
    return Markup(next(pages.pages()).rpartition("</style>")[2]).striptags()


def words(saved, cohort):
    return text_of(pages(saved, cohort))


@pytest.fixture(scope="module")
def read(saved, patient):
    return (positions := saved.place(patient)), *person_report.read(saved, patient, positions)


def test_the_page_runs_from_who_to_centiles_to_brain_to_risk(saved, read):
    text = text_of(PersonPages(saved, *read))
    auc = f"Held-out AUC {saved.about['held_out_auc']['value']:.2f}"
    order = ["Age 77.5", "2010-01-01 to 2019-07-01", "Centiles for age", "The brain"]
    order += ["further along", "Forecast: Left entorhinal thickness", "years of typical", auc]
    places = [text.index(part) for part in order]
    assert places == sorted(places) and "lh_" not in text
    assert all(part in text for part in ("Private", "Sex not given", "and 3 more"))


def test_a_simulated_risk_is_never_taken_for_a_real_persons(saved, read, tmp_path):
    text = text_of(simulated := PersonPages(saved, *read))
    assert "say nothing about this real person" in text
    assert "Risk Simulated, and not this person's own" in text
    assert "Risk, % (simulated)" in simulated.write(tmp_path, [])[0].read_text(encoding="utf-8")
    real = replace(saved, about=saved.about | {"cohorts": {"your cohort": "restricted"}})
    assert "Simulated" not in text_of(PersonPages(real, *read))


def test_dkt_goes_on_a_desikan_map_and_controls_make_its_scanner_known(saved, cohort):
    lacking = cortical_names(set(DESIKAN) - set(DKT))
    some = cohort.take(~cohort.table["subject"].duplicated() & (cohort.table.index < 200))
    table = some.table.drop(columns=lacking).copy().assign(site=saved.about["known_sites"][0])
    features = [name for name in some.features if name in table]
    dkt = replace(some, table=table, features=features, atlas="DKT", kind="restricted")
    found = saved.place(person_report.across_atlases(saved, dkt))
    assert found["new_scanner"].all() and found["gaps"].str.contains("bankssts").all()
    adapted = person_report.adapt(saved, dkt, dkt)
    assert not adapted.place(person_report.across_atlases(adapted, dkt))["new_scanner"].any()


def test_curves_agree_with_z_scores_and_hold_their_share_of_healthy_people(saved, cohort):
    first = first_visits(cohort.table.dropna(subset=saved.features)).query("diagnosis == 'CN'")
    healthy = cohort.take(cohort.table.index.isin(first.index))
    first = saved.measured(healthy)
    readings = person_report.read(saved, healthy, saved.place(healthy))
    pd.testing.assert_frame_equal(readings.z, saved.z_for_age(healthy))
    below = []
    for one in readings.growth:
        np.testing.assert_allclose(one.values, first[one.feature])
        for age, value, z, ages, curves in zip(
            first["age"], one.values, one.z, one.ages, one.curves, strict=True
        ):
            below.append([value < np.interp(age, ages, curve) for curve in curves])
            clear = np.abs(100 * ndtr(z) - CENTILES) > 1
            assert (below[-1] == (100 * ndtr(z) < CENTILES))[clear].all()
    np.testing.assert_allclose(100 * np.mean(below, axis=0), CENTILES, atol=6)


def test_nothing_is_read_into_an_age_that_the_map_never_saw(saved, patient):
    text = words(saved, replace(patient, table=patient.table.assign(age=lambda t: t["age"] - 45)))
    assert "no centile" in text and "withheld" in text
    assert not any(part in text for part in ("Forecast", "Typical on", "95% interval", "The brain"))


def test_a_map_of_single_visits_has_no_pace(cohort, patient):
    once = cohort.take(~cohort.table["subject"].duplicated())
    text = words(fitted(once), patient)
    assert "has seen nobody change" in text and "older" in text and "Forecast" not in text


def test_a_stage_is_not_read_below_the_ages_that_were_fitted(open_data):
    saved, cohort = person_report.open_map("oasis1")[0], load_cohort("oasis1")
    assert "learnt from people aged 60 to" in words(saved, one_person(cohort, "OAS1_0004"))


def test_pace_is_called_faster_only_beyond_its_interval():
    staging = Staging({"CN": np.zeros(2), "MCI": np.ones(2)}, followed=True, declines=True)
    assert staging.pace(1, 0.4, 2).startswith("Faster")
    assert staging.pace(1, 0.6, 2).startswith("Cannot be told apart")
    assert "No change was seen" in staging.pace(1, 0.4, 0)
    assert "years" not in staging._replace(declines=False).stage(1, 1)


def test_the_ends_of_an_axis_follow_the_template():
    template = pd.DataFrame({"x": [3.0, 2, 1, 0], "y": [0.0, 1, 1, 0], "age": [20.0, 40, 60, 80]})
    x, y = unitless_axes(template, ["CN", "MCI"])
    assert (x.low, x.high) == ("older", "younger") and "no clear meaning" in y.title


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_older_maps_get_a_page(path):
    people = load_cohort(STORED / "people.csv")
    text = words(load_map(path), one_person(people, people.table["subject"][0]))
    assert all(part in text for part in ("centile", "Direction", "Hatched", "→"))
    assert "Pace" not in text and "Held-out AUC 0" not in text


def test_twenty_scans_fit_one_sheet_and_a_phone(saved, read, tmp_path, visit):
    credit = "Data were provided by a study with many investigators and grants. " * 9
    sources = read[6]._replace(credits=[credit])
    path = PersonPages(saved, *read[:6], sources, *read[7:]).write(tmp_path, [])
    page = visit(path[1], viewport={"width": 360, "height": 700})
    assert page.inner_text("h1") == "Person <b>007</b>" and not page.problems
    assert page.locator("circle.scan").count() == 20
    assert page.locator(".sheet-scans tr:has(td)").count() == 20
    assert page.locator(".brain .region").count() < page.locator(".brain path").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for paper in ("A4", "Letter"):
        assert page.pdf(format=paper).count(b"/Type /Page\n") == 1


def test_the_index_keeps_its_filter(saved, cohort, tmp_path, visit):
    some = cohort.take(cohort.table["subject"].isin(cohort.table["subject"].unique()[:5]))
    page = visit(pages(saved, some).write(tmp_path, [])[0])
    page.fill("#filter", "zebra")
    assert "Nobody matches" in page.inner_text("#matches")
    page.fill("#filter", who := some.table["subject"][0])
    for go_back in (page.go_back, lambda: page.click("text=All people")):
        page.click("tbody tr:visible a")
        page.wait_for_url("**/person-*")
        go_back()
        page.wait_for_selector("text=1 of 5 people match")
        assert page.input_value("#filter") == who
        assert page.locator("tbody tr:visible").count() == 1
