"""Lamontagne-Caron's two experiments: the 2-100 sweep, placement, and the 10 x 10 grid.

Both sides start from the same z-scores and the same split. The baseline uses seeded umap-learn
with its defaults, and a same-size k-means in NumPy, since scikit-learn has none. The tuned script
is the same, but gives umap-learn Morpho's settings.
"""

from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import NearestNeighbors

from morpho_utils.data import selection
from morpho_utils.data.simulate import simulate
from morpho_utils.data.trajectories import choose_trajectories
from morpho_utils.evaluation import atlas_validation, fidelity
from morpho_utils.evaluation.splits import three_way_split
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.umap_map import UMAPMap, sweep_neighbors
from morpho_utils.studies.paths import sweep_epochs

SWEEP = range(2, 101)


class Data(NamedTuple):
    """What makes the map, what is placed on it, and the notebook's settings."""

    fitted: np.ndarray
    age: pd.Series
    placed: np.ndarray
    scans: pd.DataFrame
    n_neighbors: int
    sweep_epochs: int


def data(own_map: bool) -> Data:
    """Prepare the default cohorts, for the reference map or for the cohort's own."""
    study, reference = simulate("simulated"), simulate("simulated-reference")
    regions = selection.shared_regions(study, reference)
    chosen = choose_trajectories(study, regions, "MCI", "Dementia")
    role = chosen.scans["subject"].map(three_way_split(chosen.converter))
    fitted = chosen.scans[role == "space"] if own_map else reference.visits
    scans, norms = chosen.scans[role == "validation"], NormativeScores(regions).fit(fitted)
    return Data(
        norms.transform(fitted),
        fitted["age"],
        norms.transform(scans),
        scans[["subject", "converter"]],
        16 if own_map else 20,
        sweep_epochs(len(fitted)),
    )


def _quality(data: Data, embedding: np.ndarray, sweep: dict, mean_auc: float) -> dict:
    along = fidelity.age_correlations(sweep, data.age).query("axis == 'Axis 0' and n_neighbors > 4")
    return {
        "age correlation": abs(np.corrcoef(embedding[:, 0], data.age)[0, 1]),
        "mean age correlation over the sweep": along["r"].mean(),
        "trustworthiness": lambda: fidelity.trustworthiness(data.fitted, embedding),
        "mean AUC over the grid": mean_auc,
    }


def ours(data: Data) -> dict:
    """Run the analysis as the notebooks do with `sweep_step = 1`."""
    quick = UMAPMap(n_epochs=data.sweep_epochs)
    sweep = sweep_neighbors(quick, data.fitted, data.age, SWEEP)
    the_map = UMAPMap(n_neighbors=data.n_neighbors).fit(data.fitted, data.age)
    x, y = the_map.transform(data.placed).T
    aucs, _ = atlas_validation.cross_validate(data.scans.assign(x=x, y=y), lengths=[1, 2, 3])
    return _quality(data, the_map.embedding_, sweep, aucs["auc"].mean())


def _same_size(points: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    distances = cdist(points, kmeans_plusplus(points, n_clusters, random_state=0)[0])
    weights, labels = 1 - distances / distances.max(axis=1, keepdims=True), np.full(len(points), -1)
    for cluster in range(n_clusters):
        free = np.flatnonzero(labels < 0)
        likeliest = np.argsort(-weights[free, cluster])[: len(free) // (n_clusters - cluster)]
        labels[free[likeliest]] = cluster
    for _ in range(100):
        centres = np.array([points[labels == c].mean(axis=0) for c in range(n_clusters)])
        cost, before = cdist(points, centres, "sqeuclidean"), labels.copy()
        for a, b in combinations(range(n_clusters), 2):
            gain = cost[:, a] - cost[:, b]
            in_a, in_b = np.flatnonzero(labels == a), np.flatnonzero(labels == b)
            in_a, in_b = in_a[np.argsort(-gain[in_a])], in_b[np.argsort(gain[in_b])]
            n = min(len(in_a), len(in_b))
            n = (gain[in_a[:n]] > gain[in_b[:n]]).sum()
            labels[in_a[:n]], labels[in_b[:n]] = b, a
        if (labels == before).all():
            break
    return labels, centres


def baseline(data: Data) -> dict:
    """Run the same analysis on umap-learn, scikit-learn and pandas."""
    from umap import UMAP

    sweep = {}
    for k in SWEEP:
        model = UMAP(n_neighbors=k, min_dist=0, random_state=0).fit(data.fitted)
        sweep[k] = PCA(2).fit_transform(model.embedding_)
        if k == data.n_neighbors:
            chosen = model
    return _plain_atlas(data, chosen, sweep)


def tuned(data: Data) -> dict:
    """Run the plain script with one neighbour search, the newer optimiser and fewer passes."""
    from umap import UMAP

    settings = {"min_dist": 0, "random_state": 0, "compatibility_layout": False, "init": "pca"}
    search = NearestNeighbors(n_neighbors=max(SWEEP)).fit(data.fitted)
    distances, indices = search.kneighbors(data.fitted)
    sweep = {}
    for k in SWEEP:
        near = indices[:, :k].copy(), distances[:, :k].copy()
        model = UMAP(k, n_epochs=data.sweep_epochs, precomputed_knn=near, **settings)
        sweep[k] = PCA(2).fit_transform(model.fit_transform(data.fitted))
    chosen = UMAP(data.n_neighbors, n_epochs=200, **settings).fit(data.fitted)
    return _plain_atlas(data, chosen, sweep)


def _plain_atlas(data: Data, model: Any, sweep: dict) -> dict:
    rotation = PCA(2).fit(model.embedding_)
    points = rotation.transform(model.transform(data.placed))
    scans, aucs = data.scans.reset_index(drop=True), []
    outcome = scans.groupby("subject")["converter"].last()
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    for (train, held), n_clusters in product(folds.split(outcome, outcome), range(3, 7)):
        learning = scans["subject"].isin(outcome.index[train]).to_numpy()
        fitted, centres = _same_size(points[learning], n_clusters)
        labels = cdist(points, centres).argmin(axis=1)
        labels[learning] = fitted
        whole = pd.Series(labels.astype(str)).groupby(scans["subject"]).sum()
        for length in (1, 2, 3):
            paths = whole.str[-length:]
            atlas = outcome.iloc[train].groupby(paths.iloc[train]).mean()
            risk = paths.iloc[held].map(atlas).fillna(0)
            roc_curve(outcome.iloc[held], risk)
            aucs.append(roc_auc_score(outcome.iloc[held], risk))
    return _quality(data, rotation.transform(model.embedding_), sweep, float(np.mean(aucs)))
