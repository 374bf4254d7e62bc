"""From a table of visits to places on a map: site offsets, then norms, then an embedding."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from morpho_utils.data.cohort import Cohort
from morpho_utils.methods import scales
from morpho_utils.methods.gaps import predict_blanks
from morpho_utils.methods.normative import NormativeScores, SiteOffsets, own_covariates
from morpho_utils.methods.umap_map import Embedding


class VisitMap(BaseEstimator):
    """Remove each scanner's offset, turn measurements into z-scores, and embed those.

    Parameters
    ----------
    norms : NormativeScores
    embedding : UMAPMap, PCAMap or LLEMap
        Turned so that age rises to the right.

    Attributes
    ----------
    sites_ : SiteOffsets
    norms_ : NormativeScores
    map_ : the fitted embedding
    rows_ : array of shape (n_visits, n_features)
        The z-scores that it was fitted on. Only here does a gap count as average.
    """

    def __init__(self, norms: NormativeScores, embedding: Embedding) -> None:
        self.norms = norms
        self.embedding = embedding

    def fit(
        self, visits: pd.DataFrame, *, controls: pd.DataFrame, normed: pd.DataFrame | None = None
    ) -> Self:
        """Learn offsets from healthy `controls`, and the map from `visits`.

        The norms come from `normed`, which is by default the same visits.
        """
        sites = SiteOffsets(self.norms.features, covariates=own_covariates(self.norms.covariates))
        self.sites_, self.foreign_z_ = sites.fit(controls), False
        self.norms_ = clone(self.norms).fit(sites.transform(visits if normed is None else normed))
        self.rows_ = self.norms_.transform(sites.transform(visits))
        self.map_ = clone(self.embedding).fit(self.rows_, visits["age"], groups=visits["subject"])
        return self

    def adapt(self, reference: Cohort, cohort: Cohort, controls: pd.DataFrame) -> Self:
        """Return a copy that takes a cohort's visits, having met its scanners in its controls."""
        adapted = copy(self)
        adapted.sites_ = scales.adapt_to_cohort(
            self.sites_, self.norms_, reference, cohort, controls
        )
        adapted.foreign_z_ = cohort.normalised and not reference.normalised
        return adapted

    def z_scores(self, visits: pd.DataFrame) -> np.ndarray:
        """Give the embedding's input, (n_visits, n_features). Gaps are predicted from the rest."""
        visits = scales.as_measured(visits, self.norms_) if self.foreign_z_ else visits
        z = self.norms_.z_scores(self.sites_.transform(visits))
        for at, gaps, values, _ in predict_blanks(z, np.isnan(z), self.rows_):
            z[np.ix_(at, gaps)] = values
        return z

    def transform(self, visits: pd.DataFrame, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Place each visit on its own. With `groups`, nobody is their own neighbour."""
        return self.map_.transform(self.z_scores(visits), groups=groups)

    def parts(self) -> dict[str, Any]:
        """Name the fitted steps as a saved map does."""
        steps = {"sites": self.sites_, "prepare": [self.norms_], "embedding": self.map_}
        return steps | {"features": list(self.norms.features)}
