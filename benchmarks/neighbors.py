"""What the approximate neighbour search saves and costs, at ten times the papers' size."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from morpho_utils.data.regions import thickness_features
from morpho_utils.data.simulate import simulate
from morpho_utils.evaluation.fidelity import trustworthiness
from morpho_utils.methods.neighbors import Neighbors, find_neighbors
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.records import RecordsTransformer, feature_blocks
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.umap_map import UMAPMap

Data = tuple[np.ndarray, UMAPMap | TSNEMap]


def scans() -> Data:
    """Prepare the z-scores of 62,370 healthy people, for UMAP."""
    cohort = simulate("simulated-reference", n_people=62_370, random_state=3)
    norms = NormativeScores(thickness_features(cohort.features))
    return norms.fit_transform(cohort.visits), UMAPMap()


def records() -> Data:
    """Prepare the records of about 160,000 visits, for t-SNE."""
    cohort = simulate("simulated", n_people=24_000, random_state=3)
    blocks = feature_blocks(cohort.visits, cohort.features).values()
    records = RecordsTransformer([name for block in blocks for name in block], as_published=True)
    return records.fit_transform(cohort.visits), TSNEMap()


def _quality(data: Data, near: Neighbors) -> dict:
    X, the_map = data

    def recall() -> float:
        exact = NearestNeighbors(n_neighbors=near.indices.shape[1]).fit(X).kneighbors(X[::100])[0]
        return float((near.distances[::100] <= exact[:, -1:] + 1e-4).mean())

    return {
        "share of true neighbours found": recall,
        "trustworthiness of the map": lambda: trustworthiness(
            X, the_map.fit(X, neighbors=near).embedding_
        ),
    }


def baseline(data: Data) -> dict:
    """Compare all pairs, with scikit-learn."""
    X, the_map = data
    distances, indices = NearestNeighbors(n_neighbors=the_map.n_neighbors + 1).fit(X).kneighbors(X)
    return _quality(data, Neighbors(indices.astype(np.int32), distances.astype(np.float32)))


def ours(data: Data) -> dict:
    """Search as the maps do."""
    X, the_map = data
    return _quality(data, find_neighbors(X, n_neighbors=the_map.n_neighbors + 1))
