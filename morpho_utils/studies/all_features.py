"""What every map should face: all the features with no map, and a few baseline columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import some
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import fold_numbers, person_folds
from morpho_utils.methods.penalised import PenalisedScore
from morpho_utils.studies import measurements

_DESCRIBE = ("age", "sex", "site", "ethnicity", "race", "field_strength", "surface_holes")
_OUTCOMES = ("diagnosis", "group", "baseline_group", "death_age")


def baseline_columns(cohort: Cohort, wanted: str = "auto") -> list[str]:
    """Read the `baseline` parameter. "auto" is age, sex and the cohort's covariates."""
    if wanted == "auto":
        return ["age", "sex", *cohort.covariates]
    for name in {part.strip().casefold() for part in wanted.split(",")} & set(_OUTCOMES):
        raise MorphoError(f"The baseline cannot hold {name!r}, which gives the outcome away.")
    known = [name for name in _DESCRIBE if name in cohort.table or name in cohort.details]
    return measurements.listed(wanted, [*known, *cohort.covariates, *cohort.features], "column")


@cached
def held_out(
    model: PenalisedScore, X: pd.DataFrame, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Score each fold by a model of the others. `folds` is (n_repeats, n_people)."""
    scores = np.empty(folds.shape)
    for repeat, fold in enumerate(folds):
        for held in (fold == number for number in np.unique(fold)):
            scores[repeat, held] = clone(model).fit(X[~held], y[~held]).decision_function(X[held])
    return scores


class Comparison(NamedTuple):
    """The named `results`, a `table` of AUCs to draw, and the `baseline` in words."""

    results: dict[str, Estimate]
    table: pd.DataFrame
    baseline: str


def compare(
    people: pd.DataFrame,
    case: ArrayLike,
    features: Sequence[str],
    baseline: Sequence[str],
    *,
    folds: ArrayLike | None = None,
    on_map: ArrayLike | None = None,
    random_state: int = 0,
) -> Comparison:
    """Cross-validate all the features, and the baseline, on the same people and folds.

    Parameters
    ----------
    people : DataFrame
        One row per person, with the columns in `features` and `baseline`.
    case : boolean array of shape (n_people,)
    folds : array of shape (n_people,) or (n_repeats, n_people), optional
        By default ten, stratified.
    on_map : array of the shape of `folds`, optional
        A map's held-out scores, to set beside them.
    """
    y = np.asarray(case, dtype=bool)
    if people["subject"].duplicated().any():
        raise ValueError("Give one row per person, or the inner folds would split people.")
    if folds is None:
        folds = fold_numbers(person_folds(y, random_state=random_state))
    parts, model = np.atleast_2d(np.asarray(folds)), PenalisedScore(random_state=random_state)
    varies = [name for name in baseline if people[name].nunique() > 1]
    full, plain = (held_out(model, people[list(one)], y, parts) for one in (features, varies))
    results = {
        "auc_all_features": metrics.auc(y, full, folds=parts),
        "auc_baseline": metrics.auc(y, plain, folds=parts),
        "auc_all_features_minus_baseline": metrics.auc_difference(y, full, plain, folds=parts),
    }
    named = some(varies) or "guessing, as its columns do not vary"
    rows = {
        "All features": results["auc_all_features"],
        f"Baseline: {named}": results["auc_baseline"],
    }
    if on_map is not None:
        rows = {"The map": metrics.auc(y, on_map, folds=parts)} | rows
        results["auc_all_features_minus_map"] = metrics.auc_difference(y, full, on_map, folds=parts)
    return Comparison(results, metrics.estimates_table(rows), named)
