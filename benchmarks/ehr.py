"""The EHR comparison beside the same analysis written plainly on the stock libraries.

Both sides do the published protocol, since stock MDS, t-SNE and spectral maps cannot place new
people. scikit-learn has no autoencoder: the stock side trains an `MLPRegressor` of the same widths.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import manifold, metrics
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVC

from benchmarks.timing import part
from morpho_utils.data.simulate import simulate
from morpho_utils.evaluation.classification import SHARPNESS, tuned_svm
from morpho_utils.evaluation.density import dbscan_grid
from morpho_utils.evaluation.fidelity import trustworthiness
from morpho_utils.methods.anchored import AnchoredIsomap, AnchoredMDS
from morpho_utils.methods.autoencoder import Autoencoder
from morpho_utils.methods.records import RecordsTransformer, feature_blocks, transitions
from morpho_utils.methods.spectral import SpectralMap
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.umap_map import PCAMap, UMAPMap
from morpho_utils.studies.records import fit_maps

SEVEN = ["PCA", "MDS", "Isomap", "Spectral", "t-SNE", "UMAP", "Autoencoder"]
CODES = ["PCA 4", "Autoencoder 4"]

Maps = dict[str, np.ndarray]
Data = tuple[np.ndarray, np.ndarray]


def data() -> Data:
    """Prepare the lesson's rows and transitions."""
    cohort = simulate("simulated")
    visits, labels = cohort.visits, transitions(cohort.visits, fill=True)
    columns = [name for block in feature_blocks(visits, cohort.features).values() for name in block]
    mapped = labels["left_out"].isna()
    X = RecordsTransformer(columns, as_published=True).fit_transform(visits)[mapped]
    return X, labels["transition"][mapped].to_numpy(str)


def _stock_autoencoder(X: np.ndarray, width: int) -> np.ndarray:
    noisy = X + np.random.default_rng(0).normal(0, 0.2, X.shape)
    network = MLPRegressor(
        hidden_layer_sizes=(64, 32, width, 32, 64), early_stopping=True, random_state=0
    ).fit(noisy, X)
    for weights, biases in zip(network.coefs_[:3], network.intercepts_, strict=False):
        X = np.maximum(code := X @ weights + biases, 0)
    return code


def baseline_embeddings(X: np.ndarray, names: list[str] = SEVEN) -> Maps:
    """Embed X with scikit-learn and umap-learn."""
    from umap import UMAP

    methods: dict[str, Callable] = {
        "PCA": PCA(2).fit_transform,
        "MDS": manifold.MDS(init="classical_mds", n_init=1).fit_transform,
        "Isomap": manifold.Isomap(n_neighbors=30).fit_transform,
        "Spectral": manifold.SpectralEmbedding(n_neighbors=130, random_state=0).fit_transform,
        "t-SNE": manifold.TSNE(perplexity=130, random_state=0).fit_transform,
        "UMAP": UMAP(random_state=0, n_jobs=1, compatibility_layout=True).fit_transform,
        "Autoencoder": lambda X: _stock_autoencoder(X, 2),
        "PCA 4": PCA(4).fit_transform,
        "Autoencoder 4": lambda X: _stock_autoencoder(X, 4),
    }
    return {name: methods[name](X) for name in names}


def our_embeddings(X: np.ndarray, names: list[str] = SEVEN) -> Maps:
    """Embed X as the lesson does."""
    methods = {
        "PCA": PCAMap(),
        "MDS": AnchoredMDS(),
        "Isomap": AnchoredIsomap(),
        "Spectral": SpectralMap(),
        "t-SNE": TSNEMap(),
        "UMAP": UMAPMap(n_neighbors=15, min_dist=0.1),
        "Autoencoder": Autoencoder(),
        "PCA 4": PCAMap(n_components=4),
        "Autoencoder 4": Autoencoder(4),
    }
    fitted = fit_maps({name: methods[name] for name in names}, X)
    return {name: one.embedding_ for name, one in fitted.items()}


def _stock_grid(points: np.ndarray, y: np.ndarray) -> dict[str, list[float]]:
    distances = metrics.pairwise_distances(points[:: max(1, len(points) // 350)], points)
    shares = np.array([5, 10, 20, 40, 80, 160]) / len(points)
    scores: dict[str, list[float]] = {"rand": [], "adjusted_rand": [], "silhouette": []}
    for radius in np.quantile(distances[distances > 0], shares):
        for min_samples in (3, 10, 30):
            labels = DBSCAN(radius, min_samples=min_samples).fit_predict(points)
            scores["rand"].append(metrics.rand_score(y, labels))
            scores["adjusted_rand"].append(metrics.adjusted_rand_score(y, labels))
            if labels.max() > 0:
                kept = points[labels >= 0], labels[labels >= 0]
                silhouette = metrics.silhouette_score(*kept, sample_size=2000, random_state=0)
                scores["silhouette"].append(silhouette)
    return scores


def _stock_svm(points: np.ndarray, y: np.ndarray) -> SVC:
    train, check = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    scores: dict[float, float] = {}
    for gamma in np.array(SHARPNESS) / (points.shape[1] * points.var()):
        scores[gamma] = SVC(gamma=gamma).fit(points[train], y[train]).score(points[check], y[check])
        if scores[gamma] < max(scores.values()) - 0.01:
            break
    return SVC(gamma=max(scores, key=scores.__getitem__)).fit(points, y)


def _analysis(X: np.ndarray, y: np.ndarray, embed: Callable, grid: Callable, svm: Callable) -> dict:
    """Make thirteen maps, with a DBSCAN grid and a tuned SVM on each."""
    with part("EHR: seven embeddings") as seven:
        maps = embed(X, SEVEN)
    seven |= {f"{n} trustworthiness": partial(trustworthiness, X, e) for n, e in maps.items()}
    maps |= embed(X, CODES)
    for code in CODES:
        maps |= {f"{n} of {code}": e for n, e in embed(maps[code], ["t-SNE", "UMAP"]).items()}
    learn, held = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    rand = {name: max(grid(e, y)["rand"]) for name, e in maps.items() if name not in CODES}
    accuracy = {name: svm(e[learn], y[learn]).score(e[held], y[held]) for name, e in maps.items()}
    return {"t-SNE accuracy": accuracy["t-SNE"], "t-SNE Rand index": rand["t-SNE"]}


def baseline(data: Data) -> dict:
    """Run the analysis on the stock libraries."""
    return _analysis(*data, baseline_embeddings, _stock_grid, _stock_svm)


def ours(data: Data) -> dict:
    """Run it as the lesson does."""
    return _analysis(*data, our_embeddings, dbscan_grid, tuned_svm)


def tsne(embed: Callable, data: Data) -> dict:
    """Make the t-SNE map alone."""
    return {
        "trustworthiness": partial(trustworthiness, data[0], embed(data[0], ["t-SNE"])["t-SNE"])
    }
