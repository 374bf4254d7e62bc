"""Cross-validate forecasts, with norms, map, clusters and models all learnt inside the fold."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from morpho_utils.data.selection import first_visits, has_reached, person_weights
from morpho_utils.evaluation.follow_up import can_forecast, scorable, weigh
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.atlas import history, to_paths
from morpho_utils.methods.clusters import SameSizeKMeans
from morpho_utils.methods.landmark_atlas import LandmarkAtlas
from morpho_utils.methods.normative import MIN_PEOPLE, NormativeScores, SiteOffsets
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import PCAMap, UMAPMap

N_FOLDS = 5
PENALTIES = (1.0, 10.0, 100.0, 1000.0, 10000.0)
SHRINKAGES = (5.0, 20.0, 80.0)
BASELINES = {
    "Age and diagnosis": "impaired",
    "Age and MMSE": "last_MMSE",
    "Age and hippocampus": "last_hippocampus",
}


class Space(NamedTuple):
    """The steps from measurements to a position, none of which has seen what came later."""

    sites: SiteOffsets
    norms: NormativeScores
    umap: UMAPMap
    pca: PCAMap

    def place(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give visits UMAP's `x` and `y`, PCA's `pc0` and `pc1`, and the z-scores `z0`, `z1`..."""
        z = self.norms.transform(self.sites.transform(visits))
        values = [self.umap.transform(z, groups=visits["subject"]), self.pca.transform(z), z]
        names = ["x", "y", "pc0", "pc1", *(f"z{number}" for number in range(z.shape[1]))]
        known = visits.filter(["subject", "years", "age", "diagnosis", *BASELINES.values()])
        return known.join(pd.DataFrame(np.hstack(values), index=visits.index, columns=names))


def fit_space(visits: pd.DataFrame, norms: NormativeScores, umap: UMAPMap) -> Space:
    """Learn norms from unimpaired first visits, and maps from one random visit of each person.

    With under ten unimpaired people, the norms are everyone's and no site is adjusted.
    """
    first = first_visits(visits)
    healthy = first[first["diagnosis"] == "CN"]
    if len(healthy) < MIN_PEOPLE:
        healthy = first.assign(site="")
    sites = SiteOffsets(norms.features).fit(
        healthy.assign(site="") if norms.precomputed else healthy
    )
    norms = clone(norms).fit(sites.transform(healthy))
    one = first_visits(visits.sample(frac=1, random_state=umap.random_state))
    z = norms.transform(sites.transform(one))
    fitted = clone(umap).fit(z, one["age"], groups=one["subject"])
    return Space(sites, norms, fitted, PCAMap().fit(z, one["age"]))


def folds_of_people(
    visits: pd.DataFrame, landmarks: pd.DataFrame, *, random_state: int = 0
) -> pd.Series:
    """Number each visit by its person's fold, spreading those who convert evenly."""
    course = visits["subject"].map(landmarks.groupby("subject")["event"].max() + 1).fillna(0)
    fold = pd.Series(0, index=visits.index, name="fold")
    splits = person_folds(course, visits["subject"], n_splits=N_FOLDS, random_state=random_state)
    for number, (_, held) in enumerate(splits):
        fold.iloc[held] = number
    return fold


def folds_of_sites(visits: pd.DataFrame, outcomes: pd.DataFrame) -> pd.Series | None:
    """Number each visit by the fold of its person's first site.

    Returns None where there is one site, or where some fold would leave too few to learn from.
    """
    site = visits.groupby("subject")["site"].transform("first").fillna("")
    if site.nunique() < 2:
        return None
    fold = pd.Series(0, index=visits.index, name="fold")
    splits = GroupKFold(min(N_FOLDS, site.nunique())).split(site, groups=site)
    for number, (_, held) in enumerate(splits):
        fold.iloc[held] = number
    enough = all(can_forecast(outcomes[fold[outcomes.index] != k]) for k in fold.unique())
    return fold if enough else None


def fold_maps(
    visits: pd.DataFrame, fold: pd.Series, norms: NormativeScores, umap: UMAPMap
) -> list[pd.DataFrame]:
    """For each fold, place every visit in a space learnt from the other folds' people.

    Each table is that of `Space.place`, with `held_out`.
    """
    maps = []
    for number in range(fold.max() + 1):
        logging.getLogger("morpho").info(f"Map for fold {number + 1} of {fold.max() + 1}")
        with threadpool_limits(1):
            placed = fit_space(visits[fold != number], norms, umap).place(visits)
        maps.append(placed.assign(held_out=fold == number))
    return maps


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
        return clone(model).set_params(position=(), covariates=("age", *columns))

    scores = tuple(placed.filter(regex=r"^z\d+$"))
    waiting = placed[~has_reached(placed, model.end_stage)]
    varying = {
        name: c for name, c in BASELINES.items() if c in waiting and waiting[c].nunique() > 1
    }
    models = {
        "Paper's atlas": paper,
        "Shrunken atlas": clone(paper).set_params(n_clusters=(4, 6, 8), shrinkages=SHRINKAGES),
        "Map": model,
        "PCA": clone(model).set_params(position=("pc0", "pc1")),
        "All features": clone(model).set_params(position=scores, penalties=PENALTIES),
        "Age": plain(),
    } | {name: plain(column) for name, column in varying.items()}
    for name in ("Age and diagnosis", "Age and MMSE"):
        if name in varying:
            both = clone(model).set_params(covariates=("age", varying[name]))
            models[name.replace("Age", "Map")] = both
    return models


def cross_validate(
    models: Mapping[Any, HazardModel | AtlasForecast],
    maps: Sequence[pd.DataFrame],
    landmarks: pd.DataFrame,
) -> pd.DataFrame:
    """Give every visit a risk from each model, fitted without the visit's fold."""
    folds = []
    for placed in maps:
        train, held = placed[~placed["held_out"]], placed[placed["held_out"]]
        known = landmarks[landmarks.index.isin(train.index)]
        with threadpool_limits(1):  # on matrices this small, threads only wait for each other
            risks = {name: clone(m).fit(train, known).risk(held) for name, m in models.items()}
        folds.append(pd.DataFrame(risks, index=held.index))
    return pd.concat(folds).sort_index()
