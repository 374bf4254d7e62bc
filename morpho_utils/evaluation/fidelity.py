"""How faithfully a map keeps the neighbourhoods of the data."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn import manifold

from morpho_utils.evaluation.metrics import Estimate, correlation

NAMED_REGIONS = {
    "x": "superiorfrontal supramarginal inferiorparietal rostralmiddlefrontal caudalmiddlefrontal "
    "superiortemporal middletemporal",
    "y": "pericalcarine cuneus lingual entorhinal",
}


def sample_rows(n_rows: int, size: int, *, random_state: int = 0) -> np.ndarray:
    """Draw up to `size` row numbers without replacement, in order."""
    return np.sort(np.random.default_rng(random_state).permutation(n_rows)[:size])


def trustworthiness(X: ArrayLike, embedding: ArrayLike, *, n_neighbors: int = 15) -> float:
    """Score, from 0.5 (chance) to 1, whether neighbours on the map are neighbours in the data.

    It is measured on at most 2,000 rows, since it compares every pair. Swap the two arguments
    to get continuity: whether neighbours in the data stay neighbours on the map.
    """
    X, embedding = np.asarray(X), np.asarray(embedding)
    rows = sample_rows(len(X), 2000)
    n_neighbors = min(n_neighbors, (len(rows) - 1) // 2)
    return float(manifold.trustworthiness(X[rows], embedding[rows], n_neighbors=n_neighbors))


def age_correlations(layouts: Mapping[int, np.ndarray], age: pd.Series) -> pd.DataFrame:
    """Give the size of each axis's correlation with age, for each `n_neighbors` of a sweep."""
    rows = [
        (k, f"Axis {axis}", abs(age.corr(pd.Series(layout[:, axis], index=age.index))))
        for k, layout in layouts.items()
        for axis in (0, 1)
    ]
    return pd.DataFrame(rows, columns=["n_neighbors", "axis", "r"])


def feature_correlations(
    X: np.ndarray, embedding: np.ndarray, features: Sequence[str]
) -> pd.DataFrame:
    """Correlate each feature (rows) with the map's axes `x` and `y` (columns)."""
    table = pd.DataFrame(X, columns=list(features)).loc[:, lambda values: values.std() > 0]
    return pd.DataFrame({n: table.corrwith(pd.Series(embedding[:, i])) for i, n in enumerate("xy")})


def columns_of(regions: Sequence[str], features: Sequence[str]) -> list[int]:
    """Find the thickness of these regions, in either hemisphere, among the features."""
    return [i for i, name in enumerate(features) if any(f"_{r}_thickness" in name for r in regions)]


def region_correlations(
    X: np.ndarray, points: pd.DataFrame, features: Sequence[str]
) -> dict[str, Estimate]:
    """Correlate the regions that Lamontagne-Caron 2023 name with the axis that they name them for.

    Hemispheres are averaged. `points` has `subject`, `x` and `y`, row for row with X.
    """
    found = {}
    for number, (axis, regions) in enumerate(NAMED_REGIONS.items()):
        for region in regions.split():
            if sides := columns_of([region], features):
                r = correlation(X[:, sides].mean(axis=1), points[axis], groups=points["subject"])
                found[f"r_axis{number}_{region}"] = r
    return found


def map_quality(X: np.ndarray, embeddings: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Score each embedding of X, most trustworthy first. 1 is perfect for all three scores.

    Returns
    -------
    DataFrame
        `map`; `trustworthiness` (neighbours on the map are neighbours in the data); `continuity`
        (the reverse); and `distance_agreement`, Spearman's correlation between all the distances
        among up to 1,000 rows.
    """
    rows = sample_rows(len(X), 1000)
    distances = pdist(X[rows])
    table = pd.DataFrame(
        {
            "map": name,
            "trustworthiness": trustworthiness(X, points),
            "continuity": trustworthiness(points, X),
            "distance_agreement": spearmanr(distances, pdist(points[rows])).statistic,
        }
        for name, points in embeddings.items()
    )
    return table.sort_values("trustworthiness", ascending=False, ignore_index=True)
