"""Forecast a diagnosis from a visit, with norms, map and models all learnt inside the fold."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from morpho_utils import cache
from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import choose_stages, has_reached, is_unimpaired, or_worse
from morpho_utils.data.selection import ANY, first_visits, map_features, setting
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up
from morpho_utils.evaluation.forecast_scores import Scores, by_lead_time
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import fold_numbers, person_folds
from morpho_utils.methods.atlas import ABSENT, history
from morpho_utils.methods.normative import MIN_PEOPLE
from morpho_utils.methods.staged_risk import StagedHazardModel
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.saved_map import SavedMap
from morpho_utils.studies import paths
from morpho_utils.studies.rivals import BASELINES, AtlasForecast

N_FOLDS = 5
Models = Mapping[Any, HazardModel | AtlasForecast]


@dataclass(frozen=True)
class Question:
    """What is forecast, for whom, and what followed.

    Attributes
    ----------
    visits : DataFrame
        Those that can be placed on a map.
    landmarks : DataFrame
        From `follow_up.landmarks`.
    """

    cohort: Cohort
    features: list[str]
    start: str
    end: str
    horizon_years: float
    min_age: float
    random_state: int
    visits: pd.DataFrame
    landmarks: pd.DataFrame
    flow: pd.DataFrame

    @property
    def fold(self) -> pd.Series:
        """Each visit's fold of people, with those who convert spread evenly."""
        who = self.visits["subject"]
        if not self.answerable:  # deal people out in turn, by their first diagnosis
            people = first_visits(self.visits).sample(frac=1, random_state=self.random_state)
            order = pd.Index(people.sort_values("diagnosis", kind="stable")["subject"])
            return pd.Series(order.get_indexer(who) % N_FOLDS, who.index, name="fold")
        course = who.map(self.landmarks.groupby("subject")["event"].max() + 1).fillna(0)
        splits = person_folds(course, who, n_splits=N_FOLDS, random_state=self.random_state)
        return pd.Series(fold_numbers(splits), who.index, name="fold")

    @property
    def outcomes(self) -> pd.DataFrame:
        """The landmarks that are scored, with their `fold`."""
        return self.landmarks[self.landmarks["scored"]].join(self.fold)

    @property
    def answerable(self) -> bool:
        """Whether there are enough cases and controls."""
        return follow_up.can_forecast(self.landmarks)

    @property
    def words(self) -> dict[str, Any]:
        """Values for the blanks of sentences."""
        cases, controls = follow_up.count_people(self.landmarks)
        names = {"start": self.start, "reached": or_worse(self.cohort, self.end)}
        return names | {"years": f"{self.horizon_years:g}", "cases": cases, "controls": controls}

    @property
    def meaning(self) -> str:
        """What a risk is the chance of."""
        deaths = bool(self.landmarks["died"].any())
        return follow_up.meaning(self.words["reached"], self.horizon_years, deaths=deaths)

    def hazard_model(self, position: tuple[str, ...] = ("x", "y")) -> HazardModel:
        """Give the model of position, velocity, age and the cohort's covariates."""
        covariates = tuple(dict.fromkeys(["age", *self.cohort.covariates]))
        return HazardModel(
            position, covariates, horizon_years=self.horizon_years, end_stage=self.end
        )


def ask(
    cohort: Cohort,
    *,
    features: str | None = "auto",
    horizon_years: float | str = "auto",
    start_stage: str = "auto",
    end_stage: str = "auto",
    min_age: float | str = "auto",
    random_state: int = 0,
    gappy: bool = False,
) -> Question:
    """Settle the question, find the landmarks, and look up what followed each.

    A visit needs three quarters of the measurements or, for a map that takes `gappy` ones, any.
    With `features=None`, an age will do, for a forecast that needs no map.
    """
    inputs = [] if features is None else map_features(cohort, features)
    start, end = choose_stages(cohort, start_stage, end_stage)
    horizon = setting(cohort, "horizon_years", horizon_years, 3)
    youngest = setting(cohort, "min_age", min_age, 0)
    share = ANY if gappy else 0.75
    flow = follow_up.measured_visits(cohort, inputs or ["age"], min_age=youngest, share=share)
    visits = flow.visits
    landmarks = follow_up.landmarks(cohort, flow, end_stage=end, horizon_years=horizon)
    flow.keep("Scored", landmarks["scored"])
    return Question(
        cohort, inputs, start, end, horizon, youngest, random_state, visits, landmarks, flow.table
    )


def fit_map(steps: VisitMap, visits: pd.DataFrame, *, random_state: int = 0) -> VisitMap:
    """Learn norms from unimpaired first visits, and the map from one random visit of each person.

    With under ten unimpaired people, the norms are everyone's and no site is adjusted.
    """
    first = first_visits(visits)
    healthy = first[is_unimpaired(first)]
    if len(healthy) < MIN_PEOPLE:
        healthy = first.assign(site="")
    one = first_visits(visits.sample(frac=1, random_state=random_state))
    controls = healthy.assign(site="") if steps.norms.precomputed else healthy
    return paths.fit_map(steps, one, controls=controls, normed=healthy)


def place(fitted: VisitMap, visits: pd.DataFrame) -> pd.DataFrame:
    """Give visits the map's `x` and `y`, PCA's `pc0` and `pc1`, and the z-scores `z0`, `z1`..."""
    z = fitted.z_scores(visits)
    linear = PCAMap().fit(fitted.rows_)
    values = [fitted.map_.transform(z, groups=visits["subject"]), linear.transform(z), z]
    names = ["x", "y", "pc0", "pc1", *(f"z{number}" for number in range(z.shape[1]))]
    known = ["subject", "years", "age", "diagnosis", *BASELINES.values()]
    known = visits.filter([*known, *fitted.norms.covariates])
    return known.join(pd.DataFrame(np.hstack(values), index=visits.index, columns=names))


def folds_of_sites(question: Question) -> pd.Series:
    """Number each visit by the fold of its person's first site."""
    site = question.visits.groupby("subject")["site"].transform("first").fillna("")
    if site.nunique() > 1:
        splits = GroupKFold(min(N_FOLDS, site.nunique())).split(site, groups=site)
        fold, outcomes = pd.Series(fold_numbers(splits), site.index, name="fold"), question.outcomes
        if all(follow_up.can_forecast(outcomes[fold[outcomes.index] != k]) for k in fold.unique()):
            return fold
    raise MorphoError("There are too few sites, or too few cases outside each, to hold any out.")


@cached
def fold_maps(
    steps: VisitMap, visits: pd.DataFrame, fold: pd.Series, *, random_state: int = 0
) -> list[pd.DataFrame]:
    """For each fold, `place` every visit on a map of the other folds' people, with `held_out`."""
    maps = []
    for number in range(fold.max() + 1):
        logging.getLogger("morpho").info(f"Map for fold {number + 1} of {fold.max() + 1}")
        with threadpool_limits(1):
            placed = place(
                fit_map(steps, visits[fold != number], random_state=random_state), visits
            )
        maps.append(placed.assign(held_out=fold == number))
    return maps


@cached
def held_out_risks(
    models: Models, maps: list[pd.DataFrame], landmarks: pd.DataFrame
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


def fit(model: Any, placed: pd.DataFrame, landmarks: pd.DataFrame) -> Any:
    """Return a copy of a model that is fitted on everyone."""
    return cache.fit(model, placed, landmarks)


@cached
def aucs(outcomes: pd.DataFrame, risks: pd.DataFrame) -> dict[Any, Estimate]:
    """Estimate the AUC of each column of `risks`."""
    return {name: Scores(outcomes, risks[name]).auc() for name in risks}


class Comparison(NamedTuple):
    """Estimates by forecast. `gain` is one forecast's AUC minus each of the others'."""

    auc: dict[str, Estimate]
    brier: dict[str, Estimate]
    gain: dict[str, Estimate]


@cached
def compare(outcomes: pd.DataFrame, risks: pd.DataFrame, *, against: str) -> Comparison:
    """Score every forecast, and pair each with one of them."""
    scores = {name: Scores(outcomes, risks[name]) for name in risks}
    return Comparison(
        {name: one.auc() for name, one in scores.items()},
        {name: one.brier() for name, one in scores.items()},
        {name: scores[against].gain_over(one) for name, one in scores.items() if name != against},
    )


@cached
def added_by_map(outcomes: pd.DataFrame, risks: pd.DataFrame) -> dict[str, Estimate]:
    """Estimate the AUC that the map adds to age and diagnosis, and to age and MMSE, where known."""
    return {
        known: Scores(outcomes, risks[f"Map and {known}"]).gain_over(
            Scores(outcomes, risks[f"Age and {known}"])
        )
        for known in ("diagnosis", "MMSE")
        if f"Map and {known}" in risks
    }


@cached
def calibration(outcomes: pd.DataFrame, risks: pd.DataFrame, by: str = "") -> pd.DataFrame:
    """Set each `model`'s mean forecast beside what happened, by a column or in fifths of risk."""
    groups = outcomes[by] if by else None
    found = {name: Scores(outcomes, risks[name]).calibration(groups) for name in risks}
    return pd.concat(found, names=["model"]).reset_index("model")


@cached
def judge(outcomes: pd.DataFrame, risk: pd.Series, rival: pd.Series) -> dict[str, Estimate]:
    """Estimate the share who fell ill, a forecast's calibration, and its error over a rival's."""
    scores = Scores(outcomes, risk)
    return {
        "forecast_observed_risk": scores.observed(),
        "forecast_calibration_slope": scores.calibration_slope(),
        "forecast_observed_over_expected": scores.observed_over_expected(),
        "forecast_error_ratio": scores.error_ratio(Scores(outcomes, rival)),
    }


def targets(judged: Mapping[str, Estimate], gain_over_all: Estimate) -> pd.DataFrame:
    """Say which of its targets a map's model `met`, from `judge` and its gain over all features."""
    limits = {
        "Error over the atlas's: 0.5 or less": (judged["forecast_error_ratio"], -np.inf, 0.5),
        "AUC minus all features': −0.01 or more": (gain_over_all, -0.01, np.inf),
        "Calibration slope: 0.8 to 1.25": (judged["forecast_calibration_slope"], 0.8, 1.25),
        "Observed over expected: 0.8 to 1.25": (
            judged["forecast_observed_over_expected"],
            0.8,
            1.25,
        ),
    }
    return pd.DataFrame(
        {"target": name, "met": "yes" if low <= found.value <= high else "no", **found.row()}
        for name, (found, low, high) in limits.items()
    )


def with_full_paths(question: Question) -> pd.DataFrame:
    """Keep the scored landmarks that have two earlier scans."""
    visits, outcomes = question.visits, question.outcomes
    steps = history(visits["subject"], 3, years=visits["years"])
    return outcomes[outcomes.index.isin(visits.index[steps[:, 0] != ABSENT])]


def by_setting(found: Mapping[str, Mapping[str, Estimate]]) -> pd.DataFrame:
    """Lay out estimates by `setting` and `model`."""
    return pd.DataFrame(
        {"setting": name, "model": model, **one.row()}
        for name, estimates in found.items()
        for model, one in estimates.items()
    )


def path_lengths(question: Question, atlases: Models, maps: list[pd.DataFrame]) -> pd.DataFrame:
    """Score each atlas with paths of one to three scans, on the landmarks that have all three."""
    outcomes, found = with_full_paths(question), {}
    if not follow_up.can_forecast(outcomes):
        raise MorphoError("Too few cases have two earlier scans.")
    for length in (1, 2, 3):
        models = {name: clone(one).set_params(lengths=(length,)) for name, one in atlases.items()}
        risks = held_out_risks(models, maps, question.landmarks)
        found[f"Paths of length {length}"] = aucs(outcomes, risks)
    return by_setting(found)


def other_settings(question: Question, risks: pd.DataFrame) -> dict[str, dict[str, Estimate]]:
    """Score forecasts on narrower sets of landmarks, and with censoring weights also by age."""
    outcomes = question.outcomes
    older = outcomes["age"] > outcomes["age"].median()
    by_age = outcomes.assign(stratum=2 * outcomes["stratum"] + older)
    settings = {
        "All landmarks": outcomes,
        "With two earlier visits": with_full_paths(question),
        "Weights also by age": follow_up.weigh(by_age, question.horizon_years),
    }
    if outcomes["diagnosis"].nunique() > 1:
        settings[f"{question.start} at the landmark"] = outcomes[
            outcomes["diagnosis"] == question.start
        ]
    return {
        name: aucs(rows, risks) for name, rows in settings.items() if follow_up.can_forecast(rows)
    }


def lead_times(question: Question, risks: pd.DataFrame) -> pd.DataFrame:
    """Score cases by how long before the diagnosis each forecast was made."""
    table, outcomes = question.cohort.table, question.outcomes
    diagnosed = first_visits(table[has_reached(table, question.end)])
    diagnosed = diagnosed[diagnosed["subject"].isin(outcomes["subject"])]
    onsets = diagnosed[["subject"]].join(question.fold, how="inner")
    leads = cached(by_lead_time)(outcomes, onsets, risks, question.horizon_years)
    if leads.empty:
        raise MorphoError("No year of lead has ten cases.")
    return leads


def risk_surface(model: HazardModel, at_risk: pd.DataFrame) -> pd.DataFrame:
    """Give the `risk` over a grid that covers the map, at three ages and an average velocity."""
    centres = []
    for name, n_cells in (("x", 54), ("y", 30)):  # whole-number limits give away nobody's place
        edges = np.linspace(
            np.floor(at_risk[name].min()), np.ceil(at_risk[name].max()), n_cells + 1
        )
        centres.append((edges[1:] + edges[:-1]) / 2)
    ages = at_risk["age"].quantile([0.1, 0.5, 0.9]).round().unique()
    grid = pd.MultiIndex.from_product([*centres, ages], names=["x", "y", "age"]).to_frame(
        index=False
    )
    return grid.assign(risk=model.predict(grid)["risk"])


@cached
def freeze(notebook: str, question: Question, fitted: VisitMap, placed: pd.DataFrame) -> SavedMap:
    """Bundle the map with a model that also reads the current diagnosis, if follow-up allows."""
    model = StagedHazardModel(**question.hazard_model().get_params())
    colour = "diagnosis" if placed["diagnosis"].nunique() > 1 else "age"
    return SavedMap.freeze(
        notebook,
        [question.cohort],
        ages=question.visits["age"],
        **fitted.parts(),
        template=placed[["x", "y", colour]].dropna(),
        risk=model.fit(placed, question.landmarks) if question.answerable else None,
        meaning=question.meaning if question.answerable else "",
    )


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort. Too few cases is no refusal: the ladders remain."""
    question = ask(cohort)
    found = (
        "{cases:,} people reach {reached} within {years} years of a visit, and {controls:,} do not."
    )
    if question.answerable:
        return found.format(**question.words)
    return (
        f"No forecast, which needs {follow_up.MIN_EVENTS} of each: {found.format(**question.words)}"
    )
