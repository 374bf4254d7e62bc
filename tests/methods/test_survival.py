import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

from morpho_utils.errors import MorphoError
from morpho_utils.methods import illness_death
from morpho_utils.methods.landmark_atlas import LandmarkAtlas
from morpho_utils.methods.staged_risk import StagedHazardModel
from morpho_utils.methods.survival import HazardModel, velocity


def study(n=400, seed=0):
    """Three yearly visits each; the hazard is 0.1 exp(0.8 x), and x does not change."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    onset, exit = rng.exponential(10 * np.exp(-0.8 * x)), rng.uniform(1, 9, n)
    visits = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(n), 3).astype(str),
            "years": np.tile([0.0, 1, 2], n),
            "age": np.repeat(rng.normal(75, 6, n), 3),
            "diagnosis": "MCI",
            "x": np.repeat(x, 3) + rng.normal(0, 0.02, 3 * n),
            "y": rng.normal(size=3 * n),
        }
    )
    time = np.repeat(np.minimum(onset, exit), 3) - visits["years"]
    return visits, pd.DataFrame({"time": time, "event": np.repeat(onset < exit, 3)})[time > 0]


@pytest.fixture(scope="module")
def fitted():
    return StagedHazardModel().fit(*study())


@pytest.mark.parametrize("estimator", [HazardModel(), StagedHazardModel(), LandmarkAtlas()])
@pytest.mark.parametrize(
    "check",  # The other checks fit on plain matrices, and these take visits or paths.
    [
        "check_parameters_default_constructible",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimator_cloneable",
    ],
)
def test_estimator_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("event", "died"), [(True, False), (True, True), (False, True), (False, False)]
)
def test_the_likelihood_matches_numerical_integration(event, died):
    free, time, last, edges = 0.4, 3.6 if event else 7.0, 7.0, np.array([0, 1.5, 3])
    course = illness_death.Course(*(np.array([v]) for v in (free, time, last, event, died)))
    model = illness_death.IllnessDeath(np.zeros((1, 0)), course, edges, np.ones(1), mortal=True)
    levels = np.random.default_rng(0).uniform(0.05, 0.4, (3, 4))
    starts, ends = np.array([0, 1.5, 3, 6]), np.array([1.5, 3, 6, np.inf])

    def hazard(move, t):
        return levels[move, np.searchsorted(ends, t)]

    def spent(move, t):
        return levels[move] @ (np.clip(t, starts, ends) - starts)

    def through(t):
        well = np.exp(-spent(0, t) - spent(1, t))
        return well * hazard(0, t) * np.exp(spent(2, t) - spent(2, last)) * hazard(2, last) ** died

    direct = 0 if event else np.exp(-spent(0, last) - spent(1, last)) * hazard(1, last) ** died
    total = quad(through, free, time, points=starts)[0] + direct
    coef = np.log(levels).ravel()
    assert model.log_likelihood(coef) == pytest.approx(np.log(total))
    assert model.onset_by_horizon(coef) == pytest.approx(
        quad(through, free, 3, points=[1.5])[0] / total
    )


def test_velocity_skips_rescans_and_stays_within_a_person():
    visits = pd.DataFrame(
        {"subject": list("aaaab"), "years": [0, 0.1, 1.1, 2.1, 0], "x": [0, 1, 3, 9, 5]}
    )
    np.testing.assert_allclose(velocity(visits, ["x"])[:, 0], [np.nan, np.nan, 2, 4, np.nan])


def test_with_exact_onsets_and_no_penalty_it_is_a_poisson_glm(monkeypatch):
    monkeypatch.setattr(illness_death, "SMOOTHING", 0)
    monkeypatch.setattr(illness_death, "ANCHOR", 1e-6)
    visits, outcomes = study(1500)
    model = HazardModel(penalties=(0,)).fit(visits, outcomes)
    terms = model.terms(visits).loc[outcomes.index]
    terms = ((terms - terms.mean()) / terms.std()).fillna(0).to_numpy()
    time, event = outcomes["time"].to_numpy(), outcomes["event"].to_numpy()
    row, period = np.nonzero(time[:, None] > [0, 1, 2])
    glm = sm.GLM(
        event[row] & (time[row] <= period + 1),
        np.column_stack([np.eye(3)[period], terms[row]]),
        family=sm.families.Poisson(),
        exposure=np.minimum(time[row] - period, 1),
    ).fit(cov_type="cluster", cov_kwds={"groups": outcomes.index[row] // 3})
    np.testing.assert_allclose(model.coef_, glm.params, atol=1e-3)
    np.testing.assert_allclose(np.sqrt(np.diag(model.covariance_)), glm.bse, rtol=0.15)


def test_a_categorical_covariate_changes_the_risk_of_one_person_alone():
    visits, outcomes = study()
    visits["genes"] = np.where(visits.groupby("subject")["x"].transform("first") > 0.5, "e4", "e3")
    model = HazardModel((), ("genes",)).fit(visits, outcomes)
    low, high, blank = (model.risk(visits[:1].assign(genes=g))[0] for g in ("e3", "e4", None))
    assert low < blank < high and high > 2 * low


def test_intervals_cover_the_true_risk():
    someone = pd.DataFrame({"x": [1.0], "y": 0.0, "age": 75.0})
    truth = 1 - np.exp(-0.3 * np.exp(0.8))
    with threadpool_limits(1):
        found = pd.concat(HazardModel().fit(*study(300, s)).predict(someone) for s in range(60))
    assert found["risk"].mean() == pytest.approx(truth, abs=0.02)
    assert ((found["low"] < truth) & (truth < found["high"])).mean() >= 0.88


def test_inner_folds_choose_a_heavy_penalty_for_noise_and_a_light_one_for_signal():
    visits, outcomes = study()
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(visits), 30))).add_prefix("z")
    choices = (1, 100, 10000)
    assert HazardModel(penalties=choices).fit(visits, outcomes).penalty_ <= 100
    blind = HazardModel(list(noise), (), penalties=choices).fit(visits.join(noise), outcomes)
    assert blind.penalty_ == 10000


@given(st.integers(1, 11))
def test_a_row_depends_on_no_later_row_and_no_other_person(fitted, n_rows):
    visits = study(4, seed=5)[0]
    whole = fitted.describe(visits)
    pd.testing.assert_frame_equal(fitted.describe(visits[:n_rows]), whole[:n_rows])
    pd.testing.assert_frame_equal(fitted.describe(visits[3:6]), whole[3:6])


def test_one_scan_with_no_diagnosis(fitted):
    row = fitted.describe(study(1)[0][:1].assign(diagnosis=np.nan)).iloc[0]
    assert 0 < row["low"] < row["risk"] < row["high"] < 1
    assert row["people"] == 400


def test_no_risk_without_an_age_or_once_the_end_stage_was_reached(fitted):
    visits = study(2)[0].assign(diagnosis=["MCI", "Dementia", None, "CN", "CN", "CN"])
    visits.loc[4, "age"] = np.nan
    assert fitted.describe(visits)["risk"].notna().tolist() == [1, 0, 0, 1, 0, 1]


def test_a_known_diagnosis_changes_the_risk_from_then_on():
    visits, outcomes = study()
    worse = visits.groupby("subject")["x"].transform("first") > 0
    visits = visits.assign(diagnosis=np.where(worse, "MCI", "CN"), x=visits["y"] ** 2)
    model = StagedHazardModel().fit(visits, outcomes)
    person = visits[:3].assign(x=1.0, y=1.0)
    blind = HazardModel().fit(visits, outcomes).risk(person)
    low, high = (model.describe(person.assign(diagnosis=[None, d, None])) for d in ("CN", "MCI"))
    assert low["risk"][0] == high["risk"][0] == pytest.approx(blind[0])
    assert (low["high"][1:] < blind[1:]).all() and (blind[1:] < high["low"][1:]).all()


def test_no_events_is_an_error():
    visits, outcomes = study(20)
    with pytest.raises(MorphoError, match="Nobody reaches"):
        HazardModel().fit(visits, outcomes.assign(event=False))


def test_the_atlas_weighs_rows_and_counts_people():
    paths, y, weight = [[0, 1]] * 4 + [[0, 0]], [1, 0, 0, 0, 0], [2, 1, 1, 0, 1]
    atlas = LandmarkAtlas(n_clusters=2, length=2).fit(paths, y, weight, list("abbcd"))
    assert atlas.describe([[0, 1]])[["risk", "people"]].iloc[0].tolist() == [0.5, 2]
    assert atlas.risk([[1, 1]]) == 0
    atlas.set_params(shrinkage=2)
    assert atlas.risk([[1, 1]]) == pytest.approx((1 + 2 * 0.4) / 4)
