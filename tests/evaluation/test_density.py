import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from morpho_utils.evaluation.density import best_setting, dbscan, dbscan_grid


@given(st.integers(0, 1000), st.floats(0.05, 0.6))
def test_labels_equal_scikit_learns_even_with_repeated_rows(seed, radius):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(150, 2))[rng.integers(150, size=220)]
    for least in (1, 4, 9):
        labels = dbscan(points, radius, least)
        np.testing.assert_array_equal(labels, DBSCAN(radius, min_samples=least).fit_predict(points))


def test_calling_everything_noise_is_not_the_best_setting():
    points = np.random.default_rng(0).normal(size=(300, 2))
    grid = dbscan_grid(points, np.arange(300) < 5)
    assert grid.loc[grid["rand"].idxmax(), "n_clusters"] < 2
    assert best_setting(grid)["n_clusters"].item() > 1


def test_the_grid_scores_as_scikit_learn_does():
    points, truth = make_blobs(300, centers=4, cluster_std=0.6, random_state=0)
    grid = dbscan_grid(points, truth)
    assert len(grid) == 18 and grid["adjusted_rand"].max() > 0.9
    for row in grid.query("n_clusters > 1").itertuples():
        labels = DBSCAN(row.radius * (1 + 1e-12), min_samples=row.min_samples).fit_predict(points)
        kept = labels >= 0
        assert row.silhouette == pytest.approx(silhouette_score(points[kept], labels[kept]))
        assert row.adjusted_rand == pytest.approx(adjusted_rand_score(truth, labels))
        assert row.noise == pytest.approx(1 - kept.mean())
    assert grid.query("n_clusters < 2")["silhouette"].isna().all()


def test_the_best_setting_has_the_wanted_number_of_clusters_or_the_nearest():
    grid = pd.DataFrame(
        {
            "n_clusters": [900, 12, 9, 10, 3],
            "noise": [0.1, 0.1, 0.1, 0.6, 0.0],
            "silhouette": [0.9, 0.1, 0.4, 0.9, 0.5],
            "rand": [0.7, 0.7, 0.6, 0.7, 0.6],
        }
    )
    assert best_setting(grid)["n_clusters"].item() == 900
    assert best_setting(grid, fewest=8, most=20)["n_clusters"].item() == 9
    assert best_setting(grid, fewest=15, most=20)["n_clusters"].item() == 12
