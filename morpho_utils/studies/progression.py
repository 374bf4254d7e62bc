"""Fit the map of stage and pace, and test it on people who are held out."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import diagnosis_at
from morpho_utils.data.selection import first_visits
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.forecast_scores import Scores
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.ageing import AgeingAndDisease
from morpho_utils.methods.normative import MIN_PEOPLE, NormativeScores, SiteOffsets
from morpho_utils.methods.progression import ProgressionModel, is_followed
from morpho_utils.methods.staged_risk import InformedHazardModel
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.saved_map import SavedMap
from morpho_utils.studies import forecast, paths, rivals
from morpho_utils.studies.forecast import Question

Model = ProgressionModel | AgeingAndDisease
PLAIN, INFORMED = "Stage, pace and age", "With diagnosis and MMSE"
KEYS = {PLAIN: "progression", INFORMED: "progression_informed"}
MAX_FEATURES = 500  # the time grows with the cube of their number
KNOWN = ["subject", "years", "age", "diagnosis", "last_MMSE"]


class Fitted(NamedTuple):
    """Scanner offsets, and the model that follows them."""

    sites: SiteOffsets
    model: Model

    def place(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Set what was known at each visit beside its place, which is also given as `x` and `y`."""
        found = self.model.describe(self.sites.transform(visits))
        x, y = found[list(self.model.axes)].to_numpy().T
        known = visits.filter(dict.fromkeys([*KNOWN, *self.sites.covariates]))
        return known.assign(**found, x=x, y=y)

    def forecast(self, visits: pd.DataFrame, years_ahead: float | pd.Series) -> np.ndarray:
        """Forecast as the model does, for each visit's own scanner."""
        assert isinstance(self.model, ProgressionModel)
        common = self.model.forecast(self.sites.transform(visits), years_ahead)
        return self.sites.restore(common, visits)


def model_for(question: Question, n_directions: int | str = "auto") -> Model:
    """Choose a model of change if people were followed, and one of differences if not."""
    visits = question.visits
    wanted = dict.fromkeys(["sex", "eTIV", *question.cohort.covariates])
    covariates = tuple(name for name in wanted if name in visits and name != "age")
    fold = question.fold
    if not all(is_followed(visits[fold != number]) for number in fold.unique()):
        return AgeingAndDisease(question.features, covariates=covariates)
    if len(question.features) > MAX_FEATURES:
        raise MorphoError(
            f"A model of change takes up to {MAX_FEATURES} measurements, and there are "
            f"{len(question.features):,}. Name those to follow in `features`, before you have seen "
            "how they score."
        )
    count = None if n_directions == "auto" else min(int(n_directions), len(question.features))
    return ProgressionModel(question.features, covariates=covariates, n_directions=count)


def severity(question: Question) -> pd.Series:
    """Number the stage at which each row's person was last known to be, one horizon later."""
    table = question.cohort.table
    stage = diagnosis_at(table, carry_years=np.inf).cat.codes.where(lambda code: code >= 0)
    time = pd.factorize(table["subject"])[0] + 1j * table["years"].to_numpy()
    then = np.searchsorted(time, time + 1j * question.horizon_years, side="right") - 1
    return pd.Series(stage.to_numpy()[then], table.index)


def _healthy(visits: pd.DataFrame) -> pd.DataFrame:
    """Take unimpaired first visits. With under ten, take everyone's, and adjust no site."""
    first = first_visits(visits)
    healthy = first[first["diagnosis"].cat.codes == 0]
    return healthy if len(healthy) >= MIN_PEOPLE else first.assign(site="")


def _fit(model: Model, question: Question, visits: pd.DataFrame) -> Fitted:
    healthy = _healthy(visits)
    sites = SiteOffsets(question.features, covariates=question.cohort.covariates)
    with threadpool_limits(1):  # on matrices this small, threads only wait for each other
        sites.fit(healthy.assign(site="") if question.cohort.normalised else healthy)
        return Fitted(
            sites, clone(model).fit(sites.transform(visits), severity(question)[visits.index])
        )


@cached
def fit(model: Model, question: Question) -> Fitted:
    """Fit on everyone. No score comes from this fit."""
    return _fit(model, question, question.visits)


@cached
def fit_folds(model: Model, question: Question) -> list[Fitted]:
    """Fit once without each fold of people."""
    visits, fold = question.visits, question.fold
    return [_fit(model, question, visits[fold != number]) for number in range(fold.max() + 1)]


@cached
def fold_maps(model: Model, question: Question) -> list[pd.DataFrame]:
    """For each fold, place every visit on a map of the other folds' people, with `held_out`."""
    fold = question.fold
    return [
        fitted.place(question.visits).assign(held_out=fold == number)
        for number, fitted in enumerate(fit_folds(model, question))
    ]


def held_out(maps: list[pd.DataFrame]) -> pd.DataFrame:
    """Gather each visit's place on the map that never saw its person."""
    return pd.concat(one[one["held_out"]] for one in maps).sort_index().drop(columns="held_out")


def hazard_models(question: Question) -> dict[str, HazardModel]:
    """Give the model of stage, pace and age, and the one that a person's page uses."""
    settings = question.hazard_model(position=()).get_params()
    known = ("stage", "pace", *settings["covariates"])
    return {
        PLAIN: HazardModel(**settings | {"covariates": ("stage", "pace", "age")}),
        INFORMED: InformedHazardModel(**settings | {"covariates": known}),
    }


def held_out_risk(question: Question) -> pd.Series:
    """Forecast each visit from its stage, pace and age."""
    maps, models = fold_maps(model_for(question), question), hazard_models(question)
    return forecast.held_out_risks(models, maps, question.landmarks)[PLAIN]


def rival_risks(question: Question) -> pd.DataFrame:
    """Forecast from all features, and from plain measures, in the same folds."""
    steps = VisitMap(paths.norms_for(question.cohort, question.features), PCAMap())
    maps = forecast.fold_maps(steps, question.visits, question.fold)
    models = rivals.rivals(maps[0], question.hazard_model(), rivals.AtlasForecast())
    plain = {name: one for name, one in models.items() if name.startswith(("All", "Age"))}
    return forecast.held_out_risks(plain, maps, question.landmarks)


@cached
def calibration_in_groups(question: Question, risk: pd.Series) -> pd.DataFrame:
    """Estimate observed over expected cases by MMSE, and by the number of visits so far.

    A `group` in which under ten people are expected to fall ill is left out.
    """
    outcomes, visits = question.outcomes, question.visits
    so_far = (visits.groupby("subject").cumcount() + 1)[outcomes.index]
    names = ["First visit", "Second visit", "Third visit", "Later visits"]
    groups = [pd.cut(so_far, [0, 1, 2, 3, np.inf], labels=names)]
    if "last_MMSE" in visits:
        names = ["MMSE under 24", "MMSE 24 to 26", "MMSE 27 or 28", "MMSE 29 or 30"]
        score = visits["last_MMSE"][outcomes.index]
        groups.append(pd.cut(score, [0, 24, 27, 29, 31], right=False, labels=names))
    scores, found = Scores(outcomes, risk), {}
    for group in groups:
        for name in group.cat.categories:
            rows = (group == name).to_numpy()
            if risk[outcomes.index][rows].groupby(outcomes["subject"]).max().sum() >= 10:
                found[name] = scores.observed_over_expected(rows)
    if not found:
        raise MorphoError("Too few cases are expected in any group.")
    return metrics.estimates_table(found, name="group")


def recognition(placed: pd.DataFrame, fold: pd.Series) -> Estimate:
    """Estimate the AUC with which held-out stages tell who is impaired at their first visit."""
    first = first_visits(placed.dropna(subset="diagnosis"))
    impaired = first["diagnosis"].cat.codes > 0
    if min(impaired.sum(), (~impaired).sum()) < MIN_PEOPLE:
        raise MorphoError("It needs ten unimpaired and ten impaired people at their first visit.")
    return metrics.auc(impaired, first["stage"], folds=fold[first.index])


@cached
def freeze(model: Model, question: Question) -> SavedMap:
    """Bundle the map with a model of risk, and with that model's held-out AUC."""
    fitted, cohort = fit(model, question), question.cohort
    placed, risk, auc = fitted.place(question.visits), None, None
    if question.answerable:
        models = hazard_models(question)
        risks = forecast.held_out_risks(models, fold_maps(model, question), question.landmarks)
        auc = forecast.aucs(question.outcomes, risks)[INFORMED].row()
        risk = models[INFORMED].fit(placed, question.landmarks)
    norms = NormativeScores(question.features, covariates=("age", *model.covariates))
    latest = placed.drop_duplicates("subject", keep="last")
    return SavedMap.freeze(
        "progression_map",
        [cohort],
        ages=question.visits["age"],
        features=question.features,
        sites=fitted.sites,
        prepare=[norms.fit(fitted.sites.transform(_healthy(question.visits)))],
        embedding=fitted.model,
        template=latest[["x", "y", "diagnosis" if placed["diagnosis"].nunique() > 1 else "age"]],
        risk=risk,
        meaning=question.meaning if risk else "",
        held_out_auc=auc,
    )


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort."""
    question = forecast.ask(cohort, gappy=True)
    model, people = model_for(question), question.visits["subject"].nunique()
    if isinstance(model, ProgressionModel):
        return f"{people:,} people get a stage and a pace."
    fit_folds(model, question)
    return f"{people:,} people get a stage. There is no pace, since too few were followed."
