import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.evaluation import atlas_validation, metrics, movement, slope_model
from morpho_utils.evaluation.readings import Compass, stable_pace


def walkers(n=200, speed=0.0, seed=0):
    """People with four yearly scans, of whom every second moves right at `speed`."""
    rng = np.random.default_rng(seed)
    person, years = np.repeat(np.arange(n), 4), np.tile(np.arange(4.0), n)
    slope = rng.normal(0, 0.1, n)[person] + speed * (person % 2)
    x = rng.normal(0, 3, n)[person] + slope * years + rng.normal(0, 0.3, 4 * n)
    table = {"subject": person.astype(str), "years": years, "x": x, "converter": person % 2 == 1}
    return pd.DataFrame(table).assign(y=rng.normal(0, 0.5, 4 * n))


@pytest.mark.parametrize(("speed", "low", "high"), [(0, 0.42, 0.58), (5, 0.95, 1)])
def test_the_atlas_scores_at_chance_without_signal_and_high_with_it(speed, low, high):
    scans = walkers(600, speed)
    risk, folds = atlas_validation.nested_risk(scans, lengths=[1, 3])
    assert low <= metrics.auc(np.arange(600) % 2, risk, folds=folds).value <= high


def test_test_people_teach_nothing():
    scans = walkers(speed=1)
    train, test = scans[:600], scans[600:]
    risk = atlas_validation.held_out_risk(train, test, n_clusters=4, length=2)
    fewer = test[:40].assign(converter=True)
    again = atlas_validation.held_out_risk(train, fewer, n_clusters=4, length=2)
    np.testing.assert_array_equal(again, risk[:10])


def test_the_grid_and_the_selection_rule():
    aucs, curves = atlas_validation.cross_validate(walkers(speed=1), lengths=[1, 2], n_repeats=1)
    assert len(aucs) == 8 and aucs["auc"].min() > 0.55
    one = curves.query("n_clusters == 3 and length == 1")
    area = np.trapezoid(one["sensitivity"], one["false_positive_rate"])
    assert area == pytest.approx(aucs["auc"][0], abs=0.02)
    aucs.loc[[3, 4, 5], "auc"] = 0.99
    assert atlas_validation.best_setting(aucs) == (4, 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_mixed_model_matches_a_t_test_of_slopes_when_balanced(seed):
    scans = walkers(120, speed=0.3, seed=seed)
    slopes = np.polyfit(np.arange(4), scans["x"].to_numpy().reshape(-1, 4).T, 1)[0]
    expected = ttest_ind(slopes[1::2], slopes[::2]).confidence_interval()
    _, found = slope_model(scans, "converter")
    assert [found.low, found.high] == pytest.approx(expected, abs=0.004)


def test_scan_noise_from_rescans_and_from_trends():
    scans = walkers(1000, speed=0.3)
    noise, source = movement.scan_noise(scans)
    assert noise == pytest.approx([0.3, 0.5], rel=0.05) and "trends" in source
    noise, source = movement.scan_noise(walkers(1000).assign(years=scans["years"] / 100))
    assert noise == pytest.approx([0.3, 0.5], rel=0.06) and "3000 rescans" in source


def test_mean_moves_by_hand():
    scans = pd.DataFrame({"subject": list("aabb"), "x": [0, 2, 1, 5], "y": [0, 0, 2, 0]})
    moves = movement.mean_moves(scans.assign(cluster=[0, 1, 0, 1], outcome="Stable"))
    assert moves.iloc[0].tolist() == [0, "Stable", 0.5, 1, 3, -1, 2]


def test_paths_longer_than_three_are_really_longer():
    scans = walkers(speed=1)
    aucs, _ = atlas_validation.cross_validate(scans, lengths=[3, 4], n_repeats=1)
    by_length = aucs.groupby("length")["auc"].mean()
    assert by_length[3] != by_length[4]


def test_movement_is_judged_against_stable_people_of_that_age():
    scans = walkers(1000).assign(age=lambda t: 60 + t["subject"].astype(int) % 30 + t["years"])
    scans["x"] += 0.02 * (scans["age"] - 55) * scans["years"]  # everyone drifts, the old faster
    scans["diagnosis"] = pd.Series("CN", scans.index, DIAGNOSIS)
    compass = Compass({"CN": np.zeros(2), "Dementia": np.array([10.0, 0])}, np.arange(10.0), None)
    assert compass.movement(0.2, 0.2, 70)[0].startswith("Unknown")
    cohort = Cohort("toy", "simulated", scans, [], pd.DataFrame())
    compass = compass._replace(stable=stable_pace(scans, cohort, compass))
    told = [compass.movement(*move)[0] for move in compass.speeds(scans).to_numpy()]
    assert np.mean([text.startswith("Moving towards") for text in told]) < 0.04
    assert "towards the dementia" in compass.movement(0.08, 0.2, 60)[0]
    assert compass.movement(0.08, 0.2, 90)[0].startswith("No movement")
    assert (
        compass.location(7.5) == "The latest scan lies to the right of 80% of the map's own scans."
    )
