import numpy as np

from morpho_utils.evaluation.fidelity import map_quality
from morpho_utils.methods.anchored import AnchoredIsomap, AnchoredMDS
from morpho_utils.methods.spectral import SpectralMap
from morpho_utils.studies.records import fit_maps

X = np.random.default_rng(0).uniform(size=(200, 2))


def test_maps_fitted_together_equal_maps_fitted_alone():
    maps = {"a": SpectralMap(n_neighbors=40), "b": AnchoredIsomap(), "c": AnchoredMDS()}
    for name, fitted in fit_maps(maps, X).items():
        assert fitted is not maps[name]
        np.testing.assert_allclose(fitted.embedding_, maps[name].fit(X).embedding_, atol=1e-9)


def test_squashing_costs_more_trustworthiness_than_continuity():
    maps = {"shuffled": X[::-1], "squashed": X * [1, 0], "exact": 3 * X}
    table = map_quality(X, maps).set_index("map")
    assert (table.index[0], table.index[-1]) == ("exact", "shuffled")
    np.testing.assert_allclose(table.loc["exact"], 1)
    np.testing.assert_allclose(table.loc["shuffled"], [0.5, 0.5, 0], atol=0.07)
    assert table.loc["squashed", "trustworthiness"] < table.loc["squashed", "continuity"]
