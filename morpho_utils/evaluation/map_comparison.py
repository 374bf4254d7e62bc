"""Fit several maps of the same rows, and rank them by what they keep of the data's geometry."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.utils.validation import has_fit_parameter

from morpho_utils import cache
from morpho_utils.evaluation.fidelity import sample_rows, trustworthiness
from morpho_utils.methods.neighbors import find_neighbors


def fit_maps(maps: Mapping[str, Any], X: np.ndarray) -> dict[str, Any]:
    """Return a fitted copy of each map, from the cache or from one shared neighbour search."""
    widths = {
        name: estimator.n_neighbors + 1
        for name, estimator in maps.items()
        if has_fit_parameter(estimator, "neighbors")
    }
    near = cache.cached(find_neighbors)(X, n_neighbors=max(widths.values(), default=2))
    fitted = {}
    for number, (name, estimator) in enumerate(maps.items(), start=1):
        logging.getLogger("morpho").info(f"Map {number} of {len(maps)}: {name}, {len(X):,} rows")
        shared = {"neighbors": near.first(widths[name])} if name in widths else {}
        fitted[name] = cache.fit(estimator, X, **shared)
    return fitted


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
