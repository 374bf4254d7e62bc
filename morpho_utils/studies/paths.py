"""The steps that both of Lamontagne-Caron 2023's experiments share: people, atlas and scores."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from morpho_utils.cache import cached
from morpho_utils.compiled import compile_umap
from morpho_utils.data.brain_features import brain_features
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import choose_stages, or_worse
from morpho_utils.data.selection import healthy_controls, setting, usable, with_parts
from morpho_utils.data.trajectories import Trajectories, choose_trajectories
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import atlas_validation, fidelity, metrics, path_checks
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import three_way_split
from morpho_utils.methods.atlas import PathAtlas, last_scans, to_paths
from morpho_utils.methods.clusters import SameSizeKMeans
from morpho_utils.methods.normative import COVARIATES, NormativeScores
from morpho_utils.methods.umap_map import SLIDER, UMAPMap, sweep_neighbors
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.saved_map import SavedMap

_SCORED = ["subject", "x", "y", "converter"]
_SETS = {
    "space": "Of these, the space set (set aside, never scored)",
    "validation": "Of these, the validation set",
    "test": "Of these, the test set",
}


@dataclass(frozen=True)
class Participants:
    """The people of an experiment, each with a `role`: "space", "validation" or "test"."""

    cohort: Cohort
    features: list[str]
    start: str
    end: str
    chosen: Trajectories
    unimpaired: pd.DataFrame
    role: pd.Series

    @property
    def scans(self) -> pd.DataFrame:
        """Their scans, with the `role`."""
        return self.chosen.scans.assign(role=self.chosen.scans["subject"].map(self.role))

    @property
    def flow(self) -> pd.DataFrame:
        """People and visits left after each rule, and then in each of the three sets."""
        scans = self.scans
        sets = {step: scans["role"] == role for role, step in _SETS.items()}
        flow = with_parts(self.chosen.flow, scans, sets)
        return flow.assign(step=flow["step"].str.replace(r"\bscan\b", self.noun, regex=True))

    @property
    def controls(self) -> pd.DataFrame:
        """The unimpaired people who will not be scored, from whom scanner offsets may be learnt."""
        return self.unimpaired[
            ~self.unimpaired["subject"].isin(self.role.index[self.role != "space"])
        ]

    @property
    def lengths(self) -> list[int]:
        """The lengths of path that there are."""
        return [1, 2, 3] if self.chosen.longitudinal else [1]

    @property
    def noun(self) -> str:
        """What one row is called: a scan if the features are the brain's, or else a visit."""
        return "scan" if brain_features(self.features) else "visit"

    @property
    def words(self) -> dict[str, Any]:
        """Values for the blanks of `story` and of other sentences."""
        converter, reached = self.chosen.converter, or_worse(self.cohort, self.end)
        return {
            "start": self.start,
            "reached": reached,
            "n": len(converter),
            "ill": converter.sum(),
            "scan": self.noun,
            "cases": "converters" if self.chosen.followed else "patients",
            "path": "path" if self.chosen.longitudinal else "cluster",
            "outcome": f"{reached} at their last diagnosis" if self.chosen.followed else reached,
        }

    @property
    def story(self) -> str:
        """Say who these people are, with blanks for `words`."""
        if not self.chosen.followed:
            return (
                "{n} people have one {scan} each, so there are **no paths**: {ill} with {reached} "
                "are compared with controls in the same age range."
            )
        story = "{n} people start at {start}, and {ill} have {reached} by their last visit."
        once = " Too few were measured again, so each has a first {scan} and **no path**."
        return story if self.chosen.longitudinal else story + once

    @property
    def caveat(self) -> str:
        """Warn, where it is so, that the paper's AUC answers another question."""
        if self.chosen.design == "paths from MCI" and self.noun == "scan":
            return ""
        return " Its task was a different one: to tell who converts from MCI, by paths of scans."

    def time_steps(self) -> pd.DataFrame:
        """List the years between these people's visits, before and after keeping one a year."""
        kept, every = self.chosen.scans, usable(self.cohort, self.features).visits
        since = every["subject"].map(kept.groupby("subject")["years"].first())
        return path_checks.time_steps(
            {"Before binning": every[every["years"] >= since], "After binning": kept}
        )

    def dealt_again(self, random_state: int) -> Self:
        """Give the same people new roles."""
        return replace(self, role=three_way_split(self.chosen.converter, random_state=random_state))


def choose_people(
    cohort: Cohort,
    features: Sequence[str],
    *,
    start_stage: str = "auto",
    end_stage: str = "auto",
    min_age: float | str = "auto",
    random_state: int = 0,
) -> Participants:
    """Select people and scans as the paper does, and deal the people into its three sets."""
    if cohort.table["diagnosis"].nunique() < 2:
        raise MorphoError(
            f"This needs people with different diagnoses, and {cohort.name} has none."
        )
    start, end = choose_stages(cohort, start_stage, end_stage)
    youngest = setting(cohort, "min_age", min_age, 0)
    chosen = choose_trajectories(cohort, features, start, end, min_age=youngest)
    role = three_way_split(chosen.converter, random_state=random_state)
    unimpaired = healthy_controls(cohort, features)
    return Participants(cohort, list(features), start, end, chosen, unimpaired, role)


def norms_for(cohort: Cohort, features: Sequence[str]) -> NormativeScores:
    """Give the paper's norms, which leave age in, with the cohort's own covariates added."""
    covariates = tuple(dict.fromkeys([*COVARIATES, *cohort.covariates]))
    return NormativeScores(list(features), covariates=covariates, precomputed=cohort.normalised)


@cached
def fit_map(steps: VisitMap, visits: pd.DataFrame, **others: pd.DataFrame) -> VisitMap:
    """Return a fitted copy of a `VisitMap`."""
    if isinstance(steps.embedding, UMAPMap):
        compile_umap()
    return clone(steps).fit(visits, **others)


def oriented(fitted: VisitMap, upward: Sequence[str]) -> VisitMap:
    """Mirror a UMAP map, if need be, so that these regions' mean thickness rises along axis 1.

    That axis has no direction of its own. The map itself is turned, once, so that its figures and
    all its correlations agree. A map without these regions is left as it is.
    """
    columns = fidelity.columns_of(upward, fitted.norms.features)
    if not columns or not isinstance(fitted.map_, UMAPMap):
        return fitted
    thickness, turned = fitted.rows_[:, columns].mean(axis=1), deepcopy(fitted)
    if np.cov(thickness, turned.map_.embedding_[:, 1])[0, 1] < 0:
        turned.map_.embedding_[:, 1] *= -1
    return turned


@cached
def positions(fitted: VisitMap, scans: pd.DataFrame, known_as: np.ndarray) -> pd.DataFrame:
    """Place scans, giving a narrow table of who and when each is, with `x` and `y`."""
    x, y = fitted.transform(scans, groups=known_as).T
    about = ["subject", "years", "age", "diagnosis", "converter", "outcome", "role"]
    return scans.filter([*about, *fitted.norms.covariates]).assign(x=x, y=y)


def sweep_epochs(n_rows: int) -> int:
    """Say how many passes show a layout's shape. Each pass does more on a large map."""
    return int(np.clip(120_000 // n_rows, 50, 200))


@cached
def sweep(fitted: VisitMap, age: pd.Series, *, step: int | str) -> tuple[dict, pd.DataFrame]:
    """Redraw a map with 2 to 100 neighbours. Gives a slider's stops, and each r with age.

    With a `step` of "auto", only those stops are drawn.
    """
    compile_umap()
    quick = clone(fitted.embedding).set_params(n_epochs=sweep_epochs(len(age)))
    between = [] if step == "auto" else range(2, 101, int(step))
    layouts = sweep_neighbors(quick, fitted.rows_, age, sorted({*between, *SLIDER}))
    return {k: layouts[k] for k in SLIDER if k in layouts}, fidelity.age_correlations(layouts, age)


class Axes(NamedTuple):
    """Each feature's correlation with `x` and `y`, and estimates for those that the paper names."""

    loadings: pd.DataFrame
    named: dict[str, Estimate]


@cached
def read_axes(fitted: VisitMap, points: pd.DataFrame) -> Axes:
    """Correlate the features with the axes of the map that they made."""
    features = fitted.norms.features
    return Axes(
        fidelity.feature_correlations(fitted.rows_, fitted.map_.embedding_, features),
        fidelity.region_correlations(fitted.rows_, points, features),
    )


class Counted(NamedTuple):
    """Scans with their `cluster`, and the clusters and atlas that were fitted on them."""

    scans: pd.DataFrame
    clusters: SameSizeKMeans
    atlas: PathAtlas

    def end_clusters(self) -> dict[str, Estimate]:
        """Give the share of converters in the leftmost and in the rightmost cluster."""
        rows = self.atlas.table().query("length == 1")[["risk", "low", "high", "people"]]
        return {
            f"risk_{name}_cluster": Estimate(*next(rows.iloc[[row]].itertuples(index=False)))
            for name, row in (("first", 0), ("last", -1))
        }


def count_paths(scans: pd.DataFrame, clusters: SameSizeKMeans, atlas: PathAtlas) -> Counted:
    """Cut placed scans into clusters, and count the converters on each path through them."""
    scans, clusters = scans.reset_index(drop=True), clone(clusters)
    scans["cluster"] = clusters.fit_predict(scans[["x", "y"]].to_numpy())
    last = last_scans(scans["subject"], atlas.length)
    paths, y = to_paths(last, scans["cluster"].to_numpy()), scans["converter"][last[:, -1]]
    return Counted(scans, clusters, clone(atlas).fit(paths, y))


class Trial(NamedTuple):
    """The published protocol: the validation grid, its ROC curves, the choice and the test."""

    aucs: pd.DataFrame
    curves: pd.DataFrame
    n_clusters: int
    length: int
    test_auc: Estimate

    @property
    def choice(self) -> str:
        """Say which setting won."""
        lengths = f" and paths of length {self.length}" if self.aucs["length"].max() > 1 else ""
        return f"The rule chose {self.n_clusters} clusters{lengths}."


@cached
def choose_and_test(
    scans: pd.DataFrame, lengths: Sequence[int], *, n_repeats: int = 10, random_state: int = 0
) -> Trial:
    """Choose clusters and length on the validation set, then score the test set once."""
    validation, test = (
        scans.loc[scans["role"] == name, _SCORED] for name in ("validation", "test")
    )
    aucs, curves = atlas_validation.cross_validate(
        validation, lengths=lengths, n_repeats=n_repeats, random_state=random_state
    )
    n_clusters, length = atlas_validation.best_setting(aucs)
    risk = atlas_validation.held_out_risk(
        validation, test, n_clusters=n_clusters, length=length, random_state=random_state
    )
    test_auc = metrics.auc(test.drop_duplicates("subject")["converter"], risk)
    return Trial(
        aucs.assign(people=validation["subject"].nunique()), curves, n_clusters, length, test_auc
    )


class Nested(NamedTuple):
    """Each scored person's `last` scan, with a `risk` and a fold for each repeat."""

    last: pd.DataFrame
    risk: np.ndarray
    folds: np.ndarray

    @property
    def y(self) -> pd.Series:
        """Who is a converter."""
        return self.last["converter"]


@cached
def cross_validate_nested(
    scans: pd.DataFrame, lengths: Sequence[int], *, random_state: int = 0
) -> Nested:
    """Score everyone outside the space set, with the whole choice repeated inside each fold."""
    scored = scans[scans["role"] != "space"]
    found = atlas_validation.nested_risk(
        scored[_SCORED], lengths=lengths, random_state=random_state
    )
    return Nested(scored.drop_duplicates("subject", keep="last"), *found)


def freeze(
    notebook: str,
    cohorts: Sequence[Cohort],
    people: Participants,
    fitted: VisitMap,
    template: pd.DataFrame,
    counted: Counted,
) -> SavedMap:
    """Bundle a map and its atlas, for placing new people."""
    reached = people.words["reached"]
    meaning = f"the share of the map's people in this cluster who already had {reached}"
    if people.chosen.followed:
        where = "took this path" if people.chosen.longitudinal else "fell in this cluster"
        meaning = (
            f"the share who had {reached} by their last visit, among the map's people who entered "
            f"with {people.start} and {where}"
        )
    frozen = cached(SavedMap.freeze)(
        notebook,
        cohorts,
        ages=people.scans["age"],
        **fitted.parts(),
        template=template,
        start_stage=people.start,
        meaning=meaning,
    )
    # A person on an unseen path must not be told "zero".
    atlas = deepcopy(counted.atlas).set_params(shrinkage=5)
    return replace(frozen, clusters=counted.clusters, atlas=atlas)
