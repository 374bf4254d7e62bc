"""The neighbour graph that Isomap and the spectral embedding are built on."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_argmin_min

from morpho_utils.methods.neighbors import Neighbors

TOUCHING = 1e-10  # a sparse matrix would take a distance of zero for no edge


def connected_graph(X: np.ndarray, neighbors: Neighbors) -> sparse.csr_array:
    """Link each row to its neighbours, by distance, and bridge islands at their nearest points.

    Repeated visits make islands common: a person's nearest rows are often all their own.
    """
    n_rows, width = neighbors.indices.shape
    lengths = np.maximum(neighbors.distances.astype(float), TOUCHING).ravel()
    starts = np.arange(0, lengths.size + 1, width, dtype=np.int32)
    graph = sparse.csr_array((lengths, neighbors.indices.flatten(), starts), (n_rows, n_rows))
    while True:
        n_islands, island = connected_components(graph, directed=False)
        if n_islands == 1:
            return graph
        bridges = []
        for number in np.argsort(np.bincount(island))[:-1]:
            inside, outside = np.flatnonzero(island == number), np.flatnonzero(island != number)
            nearest, gaps = pairwise_distances_argmin_min(X[inside], X[outside])
            best = gaps.argmin()
            bridges.append((max(gaps[best], TOUCHING), inside[best], outside[nearest[best]]))
        spans, *ends = zip(*bridges, strict=True)
        graph = graph + sparse.csr_array((spans, np.array(ends, np.int32)), graph.shape)
