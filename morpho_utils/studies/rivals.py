"""The forecasts that are compared: the paper's atlas, models on maps, and plain baselines."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold

from morpho_utils.data.diagnoses import has_reached
from morpho_utils.data.weights import person_weights
from morpho_utils.evaluation.follow_up import scorable, weigh
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.atlas import history, to_paths
from morpho_utils.methods.clusters import SameSizeKMeans
from morpho_utils.methods.landmark_atlas import LandmarkAtlas
from morpho_utils.methods.survival import HazardModel

PENALTIES = (1.0, 10.0, 100.0, 1000.0, 10000.0)
SHRINKAGES = (5.0, 20.0, 80.0)
TERMS = {"x": "Axis 0", "y": "Axis 1", "age": "Age"}
TERMS |= {"x per year": "Velocity along axis 0", "y per year": "Velocity along axis 1"}
BASELINES = {
    "Age and diagnosis": "impaired",
    "Age and MMSE": "last_MMSE",
    "Age and hippocampus": "last_hippocampus",
}


class AtlasForecast(BaseEstimator):
    """Clusters and an atlas of landmarks, with the interface of `HazardModel`.

    Where a parameter lists several values, three folds of the fitted people choose the
    combination with the lowest Brier score. The defaults are the paper's best atlas.
    """

    def __init__(
        self,
        *,
        n_clusters: Sequence[int] = (4,),
        lengths: Sequence[int] = (3,),
        shrinkages: Sequence[float] = (0.0,),
        horizon_years: float = 3.0,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.lengths = lengths
        self.shrinkages = shrinkages
        self.horizon_years = horizon_years
        self.random_state = random_state

    def _paths(self, visits: pd.DataFrame, clusters: SameSizeKMeans) -> np.ndarray:
        steps = history(visits["subject"], max(self.lengths), years=visits["years"])
        return to_paths(steps, clusters.predict(visits[["x", "y"]].to_numpy()))

    def fit(self, visits: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit as `HazardModel` does. Censoring weights are estimated from these outcomes alone."""
        outcomes = weigh(outcomes, self.horizon_years)[scorable(outcomes, self.horizon_years)]
        rows = visits.index.get_indexer(outcomes.index)
        person = pd.factorize(outcomes["subject"])[0]
        y = outcomes["case"].to_numpy()
        weight = outcomes["weight"].to_numpy() * person_weights(person)
        folds = list(GroupKFold(3).split(rows, groups=person))
        trials = []
        for n_clusters in self.n_clusters:
            clusters = SameSizeKMeans(n_clusters=n_clusters, random_state=self.random_state)
            paths = self._paths(visits, clusters.fit(visits[["x", "y"]].to_numpy()[rows]))[rows]
            for length, shrinkage in product(self.lengths, self.shrinkages):
                atlas = LandmarkAtlas(n_clusters=n_clusters, length=length, shrinkage=shrinkage)
                loss = 0.0
                for train, held in folds:
                    atlas.fit(paths[train], y[train], weight[train], person[train])
                    loss += weight[held] @ (y[held] - atlas.risk(paths[held])) ** 2
                trials.append((loss, clusters, atlas.fit(paths, y, weight, person)))
        _, self.clusters_, self.atlas_ = min(trials, key=lambda trial: trial[0])
        return self

    def risk(self, visits: pd.DataFrame) -> np.ndarray:
        """Give each row the risk of the path that ends at it."""
        return self.atlas_.risk(self._paths(visits, self.clusters_))


def rivals(
    placed: pd.DataFrame, model: HazardModel, paper: AtlasForecast
) -> dict[str, HazardModel | AtlasForecast]:
    """Name the forecasts to compare. A baseline that `placed` has no column for is left out."""

    def plain(*columns: str) -> HazardModel:
        return clone(model).set_params(position=(), covariates=(*model.covariates, *columns))

    scores = tuple(placed.filter(regex=r"^z\d+$"))
    waiting = placed[~has_reached(placed, model.end_stage)]
    varying = {
        name: c for name, c in BASELINES.items() if c in waiting and waiting[c].nunique() > 1
    }
    models = {
        "Paper's atlas": paper,
        "Shrunken atlas": clone(paper).set_params(n_clusters=(4, 6, 8), shrinkages=SHRINKAGES),
        "Map": model,
        "Map alone": clone(model).set_params(covariates=()),
        "PCA": clone(model).set_params(position=("pc0", "pc1")),
        "All features": clone(model).set_params(position=scores, penalties=PENALTIES),
        "Age": plain(),
    } | {name: plain(column) for name, column in varying.items()}
    for name in ("Age and diagnosis", "Age and MMSE"):
        if name in varying:
            both = clone(model).set_params(covariates=(*model.covariates, varying[name]))
            models[name.replace("Age", "Map")] = both
    return models


def verdicts(gains: Mapping[str, Estimate]) -> str:
    """Say which rivals a forecast beats, cannot be told apart from, and loses to."""
    verbs = ("beats", "loses to", "cannot be told apart from")
    named = {verb: [name for name, gain in gains.items() if gain.verdict == verb] for verb in verbs}
    return " ".join(f"It {verb}: *{'*; *'.join(names)}*." for verb, names in named.items() if names)


def key(name: str) -> str:
    """Turn a forecast's name into part of a result's."""
    return name.lower().replace("'s", "").replace(" and", "").replace(" ", "_")
