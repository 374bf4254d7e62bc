import numpy as np
import pytest

from morpho_utils.evaluation import Estimate, refits


def noisy(sd):
    def fit(seed):
        value = 0.7 + sd * np.random.default_rng(seed).normal()
        return {"score": Estimate(value, value - 0.05, value + 0.03, 100 + seed)}

    return fit


def test_the_interval_adds_the_variance_between_fits():
    fits = [Estimate(0.6, 0.57, 0.64, 90), Estimate(0.8, 0.77, 0.84, 80)]
    found, between = refits.pooled(fits), 1.96**2 * 0.02
    expected = 0.7, 0.7 - np.sqrt(0.03**2 + between), 0.7 + np.sqrt(0.04**2 + between), 80
    assert tuple(found.row().values()) == pytest.approx(expected)


@pytest.mark.parametrize(("sd", "counts"), [(0, [12]), (0.02, range(15, 60)), (0.2, [100])])
def test_a_noisier_score_gets_more_fits(sd, counts):
    assert len(refits.until_steady(noisy(sd))["score"]) in counts


def test_means_from_other_seeds_agree():
    runs = [refits.until_steady(noisy(0.02), first_seed=100 * n)["score"] for n in range(200)]
    first, second = np.reshape([refits.pooled(fits).value for fits in runs], (2, -1))
    assert np.mean(np.abs(first - second) <= 0.01) >= 0.88
