import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from morpho_utils.methods.atlas import PathAtlas, history, last_scans, to_paths

PATHS = [[0, 1], [0, 1], [0, 1], [1, 1], [-1, 0], [0, 0]]
OUTCOMES = [1, 1, 0, 1, 0, 0]


def test_the_papers_figure_two():
    clusters = np.array([0, 1, 3, 3, 2, 3, 1])
    assert to_paths(last_scans(list("1111222")), clusters).tolist() == [[1, 3, 3], [2, 3, 1]]


def test_history_skips_visits_that_are_too_close():
    steps = history(list("aaaab"), 3, years=[0, 0.5, 1, 2, 0])
    assert steps.tolist() == [[-1, -1, 0], [-1, -1, 1], [-1, 0, 2], [0, 2, 3], [-1, -1, 4]]


def test_counting_by_hand():
    atlas = PathAtlas(n_clusters=2, length=2).fit(PATHS, OUTCOMES)
    # A seen path, an unseen one, and someone with one scan, who gets the length-one share.
    assert atlas.risk([[0, 1], [1, 0], [-1, 1]]) == pytest.approx([2 / 3, 0, 3 / 4])
    row = atlas.table().set_index("path").loc["0-1"]
    assert (row["people"], row["converters"], row["stable"]) == (3, 2, 1)
    assert (row["low"], row["high"]) == pytest.approx(proportion_confint(2, 3, method="jeffreys"))


def test_shrinkage_backs_off_by_hand():
    atlas = PathAtlas(n_clusters=2, length=2, shrinkage=2).fit(PATHS, OUTCOMES)
    ending_in_0, ending_in_1 = (0 + 2 * 0.5) / (2 + 2), (3 + 2 * 0.5) / (4 + 2)
    assert atlas.risk([[1, 0], [0, 1]]) == pytest.approx([ending_in_0, (2 + 2 * ending_in_1) / 5])
