import numpy as np
import pandas as pd
import pytest

from morpho_utils.evaluation import fidelity, path_checks


def test_steps_stay_within_a_person():
    visits = pd.DataFrame({"subject": list("aaabb"), "years": [0, 0.5, 2, 0, 1]})
    steps = path_checks.time_steps({"before": visits, "after": visits.drop(1)})
    table = path_checks.summarise_steps(steps).set_index("visits")
    assert table.loc["before"].tolist() == [2, 3, 1, 1, 0.5]
    assert table.loc["after"].tolist() == pytest.approx([2, 2, 1.5, 1.5, 0.5**0.5])


def test_people_are_sorted_by_how_their_last_three_clusters_run():
    taken = {"a": [1, 1], "b": [2, 0, 1, 2], "c": [0, 2], "d": [2, 1], "e": [0, 2, 1]}
    scans = pd.Series(taken, name="cluster").explode().astype(int).rename_axis("subject")
    scans = scans.reset_index().assign(converter=lambda rows: rows["subject"].isin(["b", "e"]))
    table = path_checks.risk_by_direction(scans)
    assert table[["path", "value", "people"]].to_numpy().tolist() == [
        ["Stays in one cluster", 0, 1],
        ["Only moves right", 0.5, 2],
        ["Only moves left", 0, 1],
        ["Moves both ways", 1, 1],
        ["Leaves the rightmost cluster", 0.5, 2],
    ]
    assert (table["high"] - table["low"] > 0.5).all()


def test_regions_that_oppose_each_other_keep_opposite_signs():
    y = np.arange(8.0)
    points = pd.DataFrame({"subject": list("abcdefgh"), "x": y, "y": y})
    features = ["lh_cuneus_thickness", "lh_lingual_thickness", "lh_precuneus_thickness"]
    found = fidelity.region_correlations(np.column_stack([y, -y, y**2]), points, features)
    values = {name: r.value for name, r in found.items()}
    assert values == pytest.approx({"r_axis1_cuneus": 1, "r_axis1_lingual": -1})
