import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from morpho_utils import MorphoError
from morpho_utils.methods.normative import NormativeScores, SiteOffsets

# These estimators read named columns of a table of visits, so scikit-learn's checks, which pass
# bare arrays, do not apply.
FEATURES = [f"f{number}" for number in range(20)]


def people(n, site, ages, offset=0.0, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "site": site,
            "age": rng.uniform(*ages, n),
            "sex": rng.choice(["F", "M"], n),
            "eTIV": rng.normal(1.5e6, 1e5, n),
        }
    )
    mean = 3 - 0.01 * table["age"] + 0.05 * (table["sex"] == "M") + offset
    return table.assign(**{name: mean + rng.normal(0, noise, n) for name in FEATURES})


def test_scores_match_an_independent_regression():
    table = people(200, "a", (20, 90))
    design = np.column_stack([table["sex"] == "M", table["eTIV"] / 1e6])
    residuals = table[FEATURES] - LinearRegression().fit(design, table[FEATURES]).predict(design)
    z = NormativeScores(FEATURES).fit_transform(table)
    np.testing.assert_allclose(z, residuals / residuals.std(ddof=3), atol=1e-8)
    assert np.corrcoef(z.mean(axis=1), table["age"])[0, 1] < -0.9


def test_gaps_constants_and_a_missing_covariate():
    table = people(100, "a", (20, 90)).assign(f1=2.5)
    table.loc[:9, "f0"] = np.nan
    norms = NormativeScores(FEATURES).fit(table)
    z = norms.transform(table.drop(columns="eTIV"))
    assert (z[:10, 0] == 0).all() and (z[:, 1] == 0).all()
    np.testing.assert_allclose(z, norms.transform(table.assign(eTIV=table["eTIV"].mean())))


def test_z_scores_are_not_normalised_again():
    table = people(50, "a", (20, 90))
    z = NormativeScores(FEATURES, precomputed=True).fit_transform(table)
    np.testing.assert_array_equal(z, table[FEATURES])


def test_site_offsets_leave_age_in():
    table = pd.concat([people(400, "young", (20, 60)), people(400, "old", (50, 90), 0.2, seed=1)])
    sites = SiteOffsets(FEATURES).fit(table)
    assert (sites.offsets_["old"] - sites.offsets_["young"]).mean() == pytest.approx(0.2, abs=0.01)
    slope = np.polyfit(table["age"], sites.transform(table)[FEATURES].mean(axis=1), 1)[0]
    assert slope == pytest.approx(-0.01, abs=0.0003)


def test_adapting_removes_another_scale_and_changes_nothing_else():
    home = people(500, "a", (20, 90))
    sites = SiteOffsets(FEATURES).fit(home)
    adapted = sites.adapt(people(200, "b", (20, 90), 1.0, 0.3, seed=1))
    z = adapted.for_age_.transform(adapted.transform(people(500, "b", (20, 90), 1.0, 0.3, seed=2)))
    assert abs(z.mean()) < 0.1 and z.std() == pytest.approx(1, abs=0.1)
    pd.testing.assert_frame_equal(adapted.transform(home), sites.transform(home))
    assert "b" not in sites.offsets_


def test_few_controls_are_shrunk():
    sites = SiteOffsets(FEATURES).fit(people(500, "a", (20, 90)))
    few = people(3, "b", (20, 90), seed=1)
    plain = sites.for_age_.transform(few).mean(axis=0) * sites.for_age_.sd_
    assert np.linalg.norm(sites.adapt(few).offsets_["b"]) < 0.6 * np.linalg.norm(plain)


def test_too_few_people():
    with pytest.raises(MorphoError, match="at least 10 people"):
        NormativeScores(FEATURES).fit(people(5, "a", (20, 90)))


def test_a_misspelt_column_or_covariate_is_refused():
    table = people(50, "a", (20, 90))
    with pytest.raises(MorphoError, match="no column 'f1x'"):
        NormativeScores(["f0", "f1x"]).fit(table)
    with pytest.raises(MorphoError, match="no column 'f0'"):
        NormativeScores(FEATURES).fit(table).transform(table.drop(columns="f0"))
    with pytest.raises(MorphoError, match="no covariate 'sight'"):
        NormativeScores(FEATURES, covariates=["sight"]).fit(table)


def test_the_spread_follows_age():
    def sample(seed):
        table = people(1500, "a", (20, 90), noise=0, seed=seed)
        noise = np.random.default_rng(seed).normal(size=(1500, 20))
        return table.assign(**(table[FEATURES] + noise * (table[["age"]].to_numpy() + 40) / 1000))

    new = sample(1)
    z = NormativeScores(FEATURES, covariates=("age", "sex")).fit(sample(0)).z_scores(new)
    for band in (new["age"] < 35, new["age"] > 75):
        assert (np.abs(z[band]) > 2).mean() == pytest.approx(0.0455, abs=0.012)


def test_any_column_can_be_a_covariate():
    table = people(300, "a", (20, 90)).assign(genes=["e2", "e3", "e4"] * 100, school=range(300))
    table["f0"] += table["genes"].map({"e2": 0, "e3": 1, "e4": -2}) + table["school"] / 100
    design = pd.get_dummies(table[["genes", "school"]], drop_first=True)
    residuals = table["f0"] - LinearRegression().fit(design, table["f0"]).predict(design)
    z = NormativeScores(["f0"], covariates=["genes", "school"]).fit_transform(table)[:, 0]
    np.testing.assert_allclose(z, residuals / residuals.std(ddof=4), atol=1e-8)
