import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.base import clone

from morpho_utils import MorphoError
from morpho_utils.evaluation import calibration
from morpho_utils.methods import CentileModel
from morpho_utils.methods.site_regression import VAGUE, regress

NAMES = [f"m{number}" for number in range(12)]


def lifespan(n, seed):
    """Twenty sites of different mean and spread, on a curve that peaks in childhood."""
    rng, sites = np.random.default_rng(seed), np.random.default_rng(0)
    age, site, male = rng.uniform(2, 9.5, n) ** 2, rng.integers(20, size=n), rng.random(n) < 0.5
    mean = 6 * np.log(age) - 0.5 * age + 0.003 * age**2 + male
    sd = np.linspace(0.7, 1.5, 20)[site] * (0.8 + age / 150)
    z = 0.6 * rng.normal(size=(n, 1)) + 0.8 * rng.normal(size=(n, len(NAMES)))
    values = mean[:, None] + sites.normal(0, 1, (20, len(NAMES)))[site] + sd[:, None] * z
    about = {"age": age, "site": site.astype(str), "sex": np.where(male, "M", "F")}
    return pd.DataFrame(values, columns=NAMES).assign(**about), z


@pytest.fixture(scope="module")
def fitted():
    return CentileModel(NAMES).fit(lifespan(1500, 1)[0])


def test_the_regression_equals_ridge_on_site_indicators():
    rng = np.random.default_rng(0)
    design, site = rng.normal(size=(60, 3)), rng.integers(4, size=60)
    y, weight, shrunk = rng.normal(size=(60, 1)), rng.uniform(1, 2, (60, 1)), np.arange(3) > 1
    site[0], weight[0] = 4, 0  # a site with nothing known
    seen = regress(y, weight, design, site, n_sites=5, shrunk=shrunk, site_sd=0.5, n_updates=1)
    new = np.column_stack([design, np.eye(5)[site]])
    prior = np.array([VAGUE, VAGUE, *[4] * 6])
    rows = np.vstack([new[1:], np.eye(8)])
    plain = sm.WLS(np.r_[y[1:, 0], np.zeros(8)], rows, np.r_[weight[1:, 0], prior]).fit()
    assert seen.mean(design, site)[:, 0] == pytest.approx(new @ plain.params)
    doubt = ((new @ plain.normalized_cov_params) * new).sum(axis=1)
    assert seen.variance(design, site)[:, 0] == pytest.approx(doubt)


def test_new_people_are_calibrated_at_every_site_and_age(fitted):
    people, truth = lifespan(6000, 2)
    z = pd.DataFrame(fitted.transform(people))
    assert np.corrcoef(z.to_numpy().ravel(), truth.ravel())[0, 1] > 0.97
    assert z.groupby(people["site"]).std().mean(axis=1).between(0.85, 1.2).all()
    beyond = (z.abs() > 2).groupby(calibration.age_bands(people["age"])).mean().mean(axis=1)
    assert len(beyond) > 8 and beyond.between(0.03, 0.07).all()


def test_a_score_depends_on_its_own_row_and_gaps_stay_gaps(fitted):
    people = lifespan(30, 3)[0]
    whole = fitted.transform(people)
    people.loc[0, "m0"], people.loc[[1, 2], "age"] = np.nan, [np.nan, 120]
    gapped = fitted.transform(people)
    assert np.isnan(gapped[0, 0]) and np.isnan(gapped[1:3]).all()
    assert gapped[0, 1:] == pytest.approx(whole[0, 1:])
    assert fitted.transform(people.iloc[[7]])[0] == pytest.approx(whole[7])


@pytest.mark.parametrize("unknown", [{"site": "new"}, {"sex": None}])
def test_what_is_unknown_widens_the_range(fitted, unknown):
    def per_unit(people):
        return (fitted.transform(people.assign(m0=1.0)) - fitted.transform(people.assign(m0=0.0)))[
            :, 0
        ]

    people = lifespan(400, 4)[0]
    assert per_unit(people.assign(**unknown)).mean() < 0.97 * per_unit(people).mean()


def test_units_do_not_matter(fitted):
    healthy, people = lifespan(1500, 1)[0], lifespan(20, 5)[0]
    scaled = [one.assign(m0=one["m0"] * 1e-6) for one in (healthy, people)]
    again = clone(fitted).fit(scaled[0]).transform(scaled[1])
    assert again == pytest.approx(fitted.transform(people), abs=1e-6)


def test_a_skewed_feature_gets_a_log_scale_and_true_centiles():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 90, 2000)
    values = {"skewed": np.exp(age / 50 + rng.normal(0, 0.5, 2000)), "flat": 1.0, "blank": np.nan}
    people = pd.DataFrame({"age": age, "site": "A", **values})
    model = CentileModel(list(values)).fit(people)
    assert model.logged_.tolist() == model.scored_.tolist() == [True, False, False]
    z = np.array([-2, 0, 2])
    assert model.value_at("skewed", np.full(3, 50), z) == pytest.approx(np.exp(1 + z / 2), rel=0.07)
    zero = model.transform(people[:1].assign(skewed=0.0))[0]
    assert -30 < zero[0] < -5 and np.isnan(zero[1:]).all()
    with pytest.raises(MorphoError, match="at least 15"):
        model.fit(people[:14])


def test_the_calibration_summary_by_hand():
    found = calibration.summarise(pd.DataFrame({"a": [1.0, 3, np.nan], "b": [0.0, -1, 1]}))
    values = [found[name].value for name in ("mean", "sd", "beyond_2")]
    assert values == pytest.approx([4 / 5, np.sqrt((2 + 2) / 3), 1 / 5])


def test_a_ceiling_is_flagged():
    z = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["free", "capped"])
    measured = z.assign(capped=z["capped"].clip(upper=0.5))
    assert calibration.by_feature(z, measured)["doubtful"].tolist() == [False, True]
