"""The map of stage and pace, from the estimator to a saved map's forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

from benchmarks.courses import s_shaped
from morpho_utils import load_map
from morpho_utils.charts.geometry import RADIUS, ellipses
from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.methods import AgeingAndDisease, change
from morpho_utils.studies import courses, forecast, progression


@pytest.fixture(scope="module")
def question():
    return forecast.ask(s_shaped(500, 12, gaps=0.1), gappy=True)


@pytest.fixture(scope="module")
def saved(question):
    return progression.freeze(progression.model_for(question), question)


@pytest.fixture(scope="module")
def new():
    cohort = s_shaped(500, 12, gaps=0.1)
    return cohort.take(cohort.table.index < 120)


def panel(person, t, y):
    one = np.ones((len(t), 1))
    return change.Panel(person, y, one, t[:, None], np.column_stack([one, t, 0 * t]))


def test_one_measurement_gives_the_estimates_of_statsmodels():
    rng = np.random.default_rng(0)
    person, t = np.repeat(np.arange(150), 5), rng.uniform(0, 6, 750)
    level, slope = rng.multivariate_normal([3, -0.5], [[1, 0.15], [0.15, 0.09]], 150)[person].T
    y = level + slope * t + rng.normal(0, 0.5, 750)
    ours = change.estimate(
        panel(person, t, y[:, None]), np.zeros(1), (0, 1), n_directions=1, n_steps=150
    )
    table = pd.DataFrame({"y": y, "t": t})
    theirs = smf.mixedlm("y ~ t", table, groups=person, re_formula="~t").fit(reml=False)
    link = ours.loadings[:2, 0]
    np.testing.assert_allclose([ours.start.item(), ours.trend.item()], theirs.fe_params, rtol=1e-3)
    np.testing.assert_allclose(block_diag(ours.levels, 0) + link @ link.T, theirs.cov_re, rtol=0.01)
    assert ours.noise.item() == pytest.approx(theirs.scale, rel=0.01)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_a_forecast_is_the_conditional_normal_written_out_in_full(seed):
    rng = np.random.default_rng(seed)
    levels, noise = (np.cov(rng.normal(size=(3, 9))) for _ in range(2))
    fit = change.Parameters(*rng.normal(size=(2, 1, 3)), rng.normal(size=(3, 3, 2)), levels, noise)
    y = np.where(rng.random((4, 3)) < 0.3, np.nan, rng.normal(size=(4, 3)))
    whole = panel(np.zeros(4, int), np.sort(rng.uniform(0, 5, 4)), y)
    past, later = (change.Panel(*(part[s] for part in whole)) for s in (slice(3), slice(3, 4)))
    mean, sd = change.Posterior(fit, past).predict(fit, later)

    H = fit.at(whole.clock).reshape(12, 2)
    joint = H @ H.T + np.kron(np.ones((4, 4)), levels) + np.kron(np.eye(4), noise)
    seen = np.flatnonzero(np.isfinite(y[:3]).ravel())
    gain = joint[9:, seen] @ np.linalg.inv(joint[np.ix_(seen, seen)])
    expected = fit.mean(later)[0] + gain @ (y - fit.mean(whole)).ravel()[seen]
    np.testing.assert_allclose(mean[0], expected, atol=1e-7)
    np.testing.assert_allclose(sd[0] ** 2, np.diag(joint[9:, 9:] - gain @ joint[seen, 9:]))


def test_an_ellipse_lies_at_one_mahalanobis_distance():
    one = {"stage": 2, "pace": 1, "stage_sd": 3, "pace_sd": 0.5, "correlation": 0.6}
    offsets = ellipses(pd.DataFrame([one]))[:, 0].T - [2, 1]
    distances = (offsets @ np.linalg.inv([[9, 0.9], [0.9, 0.25]]) * offsets).sum(axis=1)
    np.testing.assert_allclose(distances, RADIUS**2)


def test_held_out_fans_cover_and_beat_the_last_value(question):
    later = courses.later_measurements(progression.model_for(question), question)
    found = courses.accuracy(later).estimates
    assert found["error_over_last_value"].high < 1
    assert all(0.9 < found[f"coverage_{side}"].value < 0.98 for side in ("near", "far"))


def test_a_held_out_place_ignores_the_persons_own_outcome(question):
    model, fold = progression.model_for(question), question.fold
    table = question.cohort.table.copy()
    table.loc[fold.index[fold == 0], "diagnosis"] = "Dementia"
    other = replace(question, cohort=replace(question.cohort, table=table))
    one, two = (progression.fold_maps(model, q) for q in (question, other))
    np.testing.assert_allclose(one[0]["stage"], two[0]["stage"])
    assert not np.allclose(one[1]["stage"], two[1]["stage"])


def test_null_data_are_forecast_at_chance():
    null = forecast.ask(simulate("simulated-null", n_people=500))
    risk = progression.held_out_risk(null).to_frame("risk")
    found = forecast.aucs(null.outcomes, risk)["risk"]
    assert found.low < 0.5 < found.high


def test_a_place_depends_on_no_later_visit_and_sharpens(saved, new):
    number = new.table.groupby("subject").cumcount()
    whole, early = saved.place(new), saved.place(new.take(number < 2))
    columns = ["stage", "pace", "stage_sd", "pace_sd", "risk"]
    pd.testing.assert_frame_equal(early[columns], early[["subject", "years"]].merge(whole)[columns])
    assert (whole.groupby(number)["pace_sd"].mean().diff().dropna()[:4] < 0).all()


def test_a_saved_map_forecasts_each_person_alone(saved, new, tmp_path):
    saved.save(tmp_path / "map.npz")
    found = load_map(tmp_path / "map.npz").forecast(new, years_ahead=[1, 4])
    assert list(found) == ["subject", "years_ahead", "feature", "value", "low", "high"]
    assert len(found) == new.n_people * 2 * 12
    widths = (found["high"] - found["low"]).groupby(found["years_ahead"]).mean()
    assert 0 < widths[1] < widths[4]
    who = new.table["subject"].iloc[-1]
    alone = saved.forecast(new.take(new.table["subject"] == who), years_ahead=[1, 4])
    pd.testing.assert_frame_equal(alone, found[found["subject"] == who].reset_index(drop=True))
    with pytest.raises(MorphoError, match="from 0 to 20"):
        saved.forecast(new, years_ahead=[-1])


def test_scanners_shift_a_forecast_and_unknown_ones_widen_the_ellipse():
    cohort = simulate("simulated", n_people=300)
    asked = forecast.ask(cohort)
    saved = progression.freeze(progression.model_for(asked), asked)
    site, other = list(saved.sites.offsets_)[:2]
    own = cohort.take(cohort.table["subject"].isin(asked.visits["subject"].unique()[:5]))
    table, shift = (
        own.table.assign(site=site),
        saved.sites.offsets_[other] - saved.sites.offsets_[site],
    )
    moved = table.assign(site=other, **table[saved.features] + shift)
    here, there, new = (replace(own, table=t) for t in (table, moved, table.assign(site="New")))
    difference = saved.forecast(there, 2)["value"] - saved.forecast(here, 2)["value"]
    np.testing.assert_allclose(difference, np.tile(shift, 5), atol=1e-9)
    assert (saved.place(new)["stage_sd"] > 1.05 * saved.place(here)["stage_sd"]).all()
    assert saved.forecast(new, 2).notna().all(axis=None)


def test_one_visit_each_maps_ageing_against_disease(question, new):
    cohort = question.cohort
    once = forecast.ask(cohort.take(~cohort.table["subject"].duplicated(keep="last")), gappy=True)
    model = progression.model_for(once)
    assert isinstance(model, AgeingAndDisease)
    placed = progression.held_out(progression.fold_maps(model, once))
    assert progression.recognition(placed, once.fold).low > 0.7
    assert placed["pace"].isna().all() and placed["ageing"].corr(placed["age"]) > 0.2
    saved = progression.freeze(model, once)
    assert saved.place(new)[["x", "y"]].notna().all(axis=None)
    with pytest.raises(MorphoError, match="repeated visits"):
        saved.forecast(new)


def test_no_risk_is_given_far_below_the_ages_that_were_analysed(question, new):
    older = forecast.ask(question.cohort, min_age=72, gappy=True)
    found = progression.freeze(progression.model_for(older), older).place(new)
    young = found[found["age"] < 66]
    assert len(young) and young["risk"].isna().all() and found["risk"].notna().any()


def test_too_many_measurements_are_refused_with_the_remedy(question):
    wide = replace(question, features=[f"p{number}" for number in range(501)])
    with pytest.raises(MorphoError, match="up to 500 measurements, and there are 501.*`features`"):
        progression.model_for(wide)
