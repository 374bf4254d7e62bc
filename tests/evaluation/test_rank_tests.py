import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from morpho_utils.evaluation.rank_tests import dunn_table, kruskal_table


@given(st.integers(0, 1000))
def test_kruskal_equals_scipy_with_ties_gaps_noise_and_tiny_clusters(seed):
    clusters = np.repeat([-1, 0, 1, 2, 3], [6, 12, 9, 20, 4])
    values = np.random.default_rng(seed).integers(5, size=len(clusters)).astype(float)
    values[7] = np.nan
    expected = stats.kruskal(*(values[clusters == c] for c in range(3)), nan_policy="omit")
    table = kruskal_table(pd.DataFrame({"a": values, "b": values, "constant": 1.0}), clusters)
    assert table["rows"].tolist() == [40, 40]
    np.testing.assert_allclose(table.loc[0, ["H", "p"]].astype(float), expected, atol=1e-9)
    assert table.loc[0, "p_bonferroni"] == pytest.approx(min(1, 2 * expected.pvalue))
    assert table.loc[0, "epsilon_squared"] == pytest.approx(expected.statistic / 39)


def test_categories_are_tested_apart():
    values, clusters = pd.DataFrame({"v": np.arange(20.0)}), np.repeat([0, 1, 2, 2], 5)
    table = kruskal_table(values, clusters, within=np.repeat(["split", "whole"], 10))
    assert table["category"].tolist() == ["split"]
    assert kruskal_table(values, np.zeros(20, int)).empty


def test_dunn_by_hand():
    table = dunn_table(np.arange(15), np.repeat([0, 1, 2], 5))
    z = np.array([-5, -10, -5]) / np.sqrt(15 * 16 / 12 * (2 / 5))
    np.testing.assert_allclose(table["z"], z)
    np.testing.assert_allclose(table["p_holm"], 2 * stats.norm.cdf(z) * [2, 3, 2])
