"""t-SNE, fitted by openTSNE and then frozen as arrays."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from morpho_utils.methods.neighbors import Neighbors, find_neighbors, query_neighbors
from morpho_utils.methods.umap_map import Embedding, principal_axes

PLACEMENT_NEIGHBORS = 10
GRID_FROM_ROWS = 1000  # below this a tree is quicker than a grid


class TSNEMap(Embedding):
    """t-SNE in two dimensions, from a PCA start, with an early exaggeration of 12.

    The paper runs 1,000 Barnes-Hut iterations. This interpolates repulsion on a coarse grid, keeps
    fewer of each row's faint attractions, and takes fewer, larger steps.

    Parameters
    ----------
    perplexity : float, default 130
        Roughly how many neighbours each row attends to. At most a tenth of the rows.
    n_iter : int, default 250
        The first fifth are exaggerated.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, 2)
    rows_ : array of shape (n_rows, n_features)
        The fitted rows. They are participant data.
    """

    def __init__(
        self, *, perplexity: float = 130, n_iter: int = 250, random_state: int = 0
    ) -> None:
        self.perplexity = perplexity
        self.n_iter = n_iter
        self.random_state = random_state

    @property
    def n_neighbors(self) -> int:
        """How many neighbours of each row are needed."""
        return int(1.5 * self.perplexity) + 1

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        groups: ArrayLike | None = None,
        neighbors: Neighbors | None = None,
    ) -> Self:
        """Fit the map. `groups` and `neighbors` are as in `UMAPMap.fit`."""
        from openTSNE import TSNEEmbedding, affinity

        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=4, copy=True)
        self.perplexity_ = min(self.perplexity, max(2, len(rows) / 10))
        width = self.n_neighbors + 1
        near = (neighbors or find_neighbors(rows, n_neighbors=width)).first(width)
        # The search for each row's bandwidth starts at 1, so it should not depend on the units.
        distances = near.distances[:, 1:] / (near.distances.mean() or 1)
        attraction = affinity.joint_probabilities_nn(
            near.indices[:, 1:], distances, [self.perplexity_]
        )
        centred = rows - rows.mean(axis=0)
        start = np.random.default_rng(self.random_state).normal(0, 1e-6, (len(rows), 2))
        leading = centred @ principal_axes(centred, 2, None)
        start[:, : leading.shape[1]] += 1e-4 * leading / (leading[:, 0].std() or 1)
        layout = TSNEEmbedding(
            start,
            affinity.PrecomputedAffinities(attraction),
            negative_gradient_method="fft" if len(rows) >= GRID_FROM_ROWS else "bh",
            min_num_intervals=10,
            ints_in_interval=2,
            n_jobs=1,
        )
        layout.optimize(self.n_iter // 5, exaggeration=12, inplace=True)
        layout.optimize(self.n_iter - self.n_iter // 5, inplace=True)
        self.rows_, self.embedding_ = rows, np.array(layout)
        self.groups_ = None if groups is None else np.asarray(groups, dtype=str)
        return self

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place each row at the median of its ten neighbours, which keeps it off the gaps.

        This is the rule of Kobak and Berens 2019, doi:10.1038/s41467-019-13056-x.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        near = query_neighbors(
            self.rows_,
            rows,
            n_neighbors=PLACEMENT_NEIGHBORS,
            fitted_groups=self.groups_,
            groups=groups,
        )
        return np.median(self.embedding_[near.indices], axis=1)
