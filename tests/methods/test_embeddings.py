"""The spectral, MDS, Isomap, t-SNE and autoencoder maps, against exact implementations."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from sklearn import manifold
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_s_curve
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.methods import autoencoder
from morpho_utils.methods.anchored import AnchoredIsomap, AnchoredMDS
from morpho_utils.methods.autoencoder import Autoencoder
from morpho_utils.methods.graphs import connected_graph
from morpho_utils.methods.neighbors import find_neighbors
from morpho_utils.methods.spectral import SpectralMap
from morpho_utils.methods.tsne import TSNEMap

SHEET = make_s_curve(400, noise=0.05, random_state=0)[0]
X, NEW = SHEET[:300], SHEET[300:]
MAPS = [
    SpectralMap(n_neighbors=15),
    AnchoredMDS(n_anchors=80),
    AnchoredIsomap(n_neighbors=10, n_anchors=80),
    TSNEMap(perplexity=15, n_iter=10),
    Autoencoder(hidden=(8,), n_steps=20),
]


def misfit(a, b):
    return procrustes(a, b)[2]


EXEMPT = dict.fromkeys(
    ("check_transformer_general", "check_transformer_data_not_an_array"),
    "fit_transform gives the layout, and transform places rows among their neighbours",
)


@parametrize_with_checks(MAPS, expected_failed_checks=lambda _: EXEMPT)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", MAPS, ids=lambda e: type(e).__name__)
def test_a_row_lands_in_one_place_and_the_state_is_plain(estimator):
    fitted = clone(estimator).fit(X)
    alone = np.vstack([fitted.transform(row[None]) for row in NEW[:10]])
    np.testing.assert_allclose(alone, fitted.transform(NEW[::-1])[::-1][:10], atol=1e-9)
    state = [value for name, value in vars(fitted).items() if name.endswith("_")]
    assert {type(value) for value in state} <= {np.ndarray, int, float, list, type(None)}


@pytest.mark.parametrize("estimator", [MAPS[0], MAPS[2], MAPS[3]], ids=lambda e: type(e).__name__)
def test_a_shared_search_changes_nothing(estimator):
    shared = clone(estimator).fit(X, neighbors=find_neighbors(X, n_neighbors=60))
    np.testing.assert_allclose(shared.embedding_, clone(estimator).fit(X).embedding_, atol=1e-9)


def test_spectral_equals_scikit_learn_and_extends_smoothly():
    ours = SpectralMap(n_neighbors=15).fit(X)
    exact = manifold.SpectralEmbedding(n_neighbors=15, random_state=0).fit_transform(X)
    assert misfit(ours.embedding_, exact) < 1e-8
    assert misfit(ours.transform(X + 1e-3), exact) < 0.02


def test_isomap_equals_scikit_learn_and_anchors_come_close():
    exact = manifold.Isomap(n_neighbors=10).fit(X)
    ours = AnchoredIsomap(n_neighbors=10, n_anchors=300).fit(X)
    np.testing.assert_allclose(np.abs(ours.embedding_), np.abs(exact.embedding_), atol=1e-4)
    np.testing.assert_allclose(np.abs(ours.transform(NEW)), np.abs(exact.transform(NEW)), atol=1e-4)
    assert misfit(clone(MAPS[2]).fit(X).embedding_, exact.embedding_) < 0.01


@pytest.mark.parametrize(("n_anchors", "excess"), [(300, 1.001), (100, 1.1)])
def test_mds_reaches_the_stress_of_scikit_learn(n_anchors, excess):
    def stress(points):
        return ((pdist(points) - pdist(X)) ** 2).sum()

    exact = manifold.MDS(init="classical_mds", n_init=1).fit_transform(X)
    assert stress(AnchoredMDS(n_anchors=n_anchors).fit(X).embedding_) < excess * stress(exact)


def test_tsne_is_as_trustworthy_as_exact_tsne_and_places_rows_on_their_island():
    rows, blob = make_blobs(360, n_features=10, centers=6, cluster_std=2, random_state=0)
    ours = TSNEMap(perplexity=25).fit(rows[:300])
    exact = manifold.TSNE(perplexity=25, method="exact", random_state=0).fit_transform(rows[:300])
    scores = [manifold.trustworthiness(rows[:300], e) for e in (ours.embedding_, exact)]
    assert scores[0] > scores[1] - 0.015
    gaps = np.linalg.norm(ours.transform(rows[300:])[:, None] - ours.embedding_, axis=2)
    assert (blob[gaps.argmin(axis=1)] == blob[300:]).all()


def test_islands_are_bridged_at_their_nearest_points():
    rows = np.array([[0.0], [0], [1], [10], [11], [12], [30], [31], [32], [33]])
    graph = connected_graph(rows, find_neighbors(rows, n_neighbors=3))
    assert connected_components(graph, directed=False)[0] == 1
    assert sorted(set(graph.data[graph.data > 2])) == [9, 18]


def test_backpropagation_equals_automatic_differentiation():
    rng, widths = np.random.default_rng(0), [3, 5, 4, 2, 4, 5, 3]
    flat = rng.normal(size=20 + 24 + 10 + 12 + 25 + 18)
    layers, noisy = autoencoder.split_layers(flat, widths), X + rng.normal(size=X.shape)

    def loss(layers):
        h = noisy
        for depth, (weights, biases) in enumerate(layers):
            h = h @ weights + biases
            if depth == 2:
                code = h
            elif depth != 5:
                h = anp.where(h > 0, h, 0.1 * h)
        return anp.mean((h - X) ** 2) + 0.3 * anp.mean(anp.abs(code))

    expected = [part.ravel() for layer in autograd.grad(loss)(layers) for part in layer]
    np.testing.assert_allclose(autoencoder.gradient(layers, noisy, X, 0.3), np.hstack(expected))


def test_the_autoencoder_unbends_what_pca_cannot_and_the_penalty_shrinks_its_code():
    fitted = Autoencoder(noise=0.02, n_steps=1500).fit(X, validation=NEW)
    pca = PCA(2).fit(X)
    assert -fitted.score(NEW) < 0.5 * np.mean(
        (pca.inverse_transform(pca.transform(NEW)) - NEW) ** 2
    )
    assert fitted.loss_curve_[-1] == pytest.approx([1500, -fitted.score(X), -fitted.score(NEW)])
    sparse = clone(fitted).set_params(sparsity=1).fit(X)
    assert np.abs(sparse.embedding_).mean() < 0.3 * np.abs(fitted.embedding_).mean()
