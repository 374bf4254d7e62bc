"""What a map's shape is worth: whether it repeats, how it bends and what else would draw it."""

import numpy as np
from sklearn.utils import gen_batches

from morpho_utils.evaluation import metrics
from morpho_utils.methods.neighbors import find_neighbors
from morpho_utils.methods.umap_map import PCAMap


def procrustes_agreement(first: np.ndarray, second: np.ndarray) -> metrics.Estimate:
    """Estimate the share of one map's variance that another map of the same people explains.

    The second may be shifted, turned, mirrored and scaled: this is one minus scipy's Procrustes
    disparity. The interval resamples people and keeps both maps fixed.
    """
    both = np.hstack([first - first.mean(axis=0), second - second.mean(axis=0)])
    products = (both[:, :, None] * both[:, None, :]).reshape(len(both), 16)

    def statistic(weights: np.ndarray) -> np.ndarray:
        shares = weights / weights.sum(axis=1, keepdims=True)
        means = shares @ both
        cov = (shares @ products).reshape(-1, 4, 4) - means[:, :, None] * means[:, None, :]
        matched = np.linalg.svd(cov[:, :2, 2:], compute_uv=False).sum(axis=1)
        return matched**2 / ((cov[:, 0, 0] + cov[:, 1, 1]) * (cov[:, 2, 2] + cov[:, 3, 3]))

    return metrics.bootstrap(statistic, np.arange(len(both)))


def bend(layout: np.ndarray) -> float:
    """Score how much a map looks like a V or a U, from 0 (a round cloud) to 1 (a parabola).

    It is the share of the variance in height that a parabola explains and a straight line does
    not, at whichever tilt makes it largest.
    """
    best = 0.0
    for angle in np.linspace(0, np.pi, 60, endpoint=False):
        across, up = (layout @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
        line, curve = (np.vander(across - across.mean(), n_terms) for n_terms in (2, 3))
        left = [(up - terms @ np.linalg.lstsq(terms, up)[0]).var() for terms in (line, curve)]
        best = max(best, (left[0] - left[1]) / (up.var() or 1))
    return float(best)


def one_gradient(X: np.ndarray, *, random_state: int = 0) -> np.ndarray:
    """Keep each row's place on the first principal axis, and replace all else by Gaussian noise.

    The result is a straight, fuzzy line in as many dimensions, with nothing curved to discover.
    """
    pca = PCAMap(n_components=1).fit(X)
    line = pca.mean_ + pca.embedding_ @ pca.axes_.T
    return line + np.random.default_rng(random_state).normal(size=X.shape) * (X - line).std(axis=0)


def dimensions(X: np.ndarray, *, share: float = 0.9) -> np.ndarray:
    """Count the principal components that hold this share of the variance, in each table of X.

    Examples
    --------
    >>> int(dimensions(np.array([[0, 0], [1, 1], [2, 2.1]])))
    1
    """
    variances = np.linalg.svd(X - X.mean(axis=-2, keepdims=True), compute_uv=False) ** 2
    running = variances.cumsum(axis=-1)
    return (running < share * running[..., -1:]).sum(axis=-1) + 1


def local_dimensions(X: np.ndarray, *, n_neighbors: int = 16) -> metrics.Estimate:
    """Estimate the mean of `dimensions` over each row with its neighbours.

    LLE's own axes all have the same variance, so this is our reading of the paper's "intrinsic
    dimensionality" of LLE. It can never exceed `n_neighbors`.
    """
    near = find_neighbors(X, n_neighbors=n_neighbors + 1).indices
    counts = [dimensions(X[near[block]]) for block in gen_batches(len(X), 256)]
    return metrics.mean(np.concatenate(counts))
