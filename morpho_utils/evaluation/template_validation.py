"""Score the LLE template's classifiers, as Seo 2019 did and with each weakness repaired."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from morpho_utils.cache import cached
from morpho_utils.data import selection
from morpho_utils.data.brain_features import brain_features, hippocampal_volume
from morpho_utils.data.cohort import Cohort
from morpho_utils.errors import MorphoError, suggest
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.calibrated_svm import CalibratedSVM
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures
from morpho_utils.methods.umap_map import PCAMap

MODELS = {
    "lle": "LLE",
    "pca": "PCA",
    "lle_full": "LLE + full features",
    "pca_full": "PCA + full features",
    "full": "Full features",
}
LABELS = MODELS | {"hippocampus": "Hippocampal volume alone"}
AS_PUBLISHED: dict[str, Any] = {"hold_out_people": False, "screen_inside": False, "icv": "all"}


@dataclass(frozen=True)
class TemplateData:
    """What the template is made from.

    Attributes
    ----------
    scans : DataFrame
        Every usable scan, in order of person and time, with `visit` (from 1), `case` (at the end
        stage or worse) and `role`. For people who start as CN or as a case, the role is "first",
        then "later" at visits where they are one or the other, and "between" at the rest.
        Everyone else's is "outside".
    features : list of str
    flow : DataFrame
    has_head_size : bool
        False without `eTIV`, or for z-scores: then only `icv="none"` makes sense.
    """

    scans: pd.DataFrame
    features: list[str]
    flow: pd.DataFrame
    has_head_size: bool


def template_data(
    cohort: Cohort, *, end_stage: str = "Dementia", min_age: float = 0, features: str = "auto"
) -> TemplateData:
    """Choose brain measurements, and the scans that passed quality control (Seo 2019, 2.1).

    `features` is "auto", or names separated by commas.
    """
    if features == "auto":
        measured = cohort.table[brain_features(cohort.features)].dropna(how="all")
        names = list(measured.columns[(measured.notna().mean() >= 0.5) & (measured.nunique() > 1)])
        if len(names) < 2:
            raise MorphoError(
                "The template needs at least two brain measurements under FreeSurfer's names, such "
                f"as Left-Hippocampus or lh_entorhinal_thickness; {cohort.name} has {len(names)}. "
                "To use other columns, name them: `-p features first,second,third`."
            )
    else:
        names = selection.map_features(cohort, features)
    for name in {"visit", "case", "role"} & set(names):
        raise MorphoError(f"A feature cannot be called {name!r} here. Rename that column.")
    flow = selection.usable(cohort, names, min_age=min_age)
    if "qc" in flow.visits:
        flow.keep("Not only a partial pass", ~flow.visits["qc"].isin(["Partial"]))
    sized = flow.visits.reindex(columns=["eTIV"])["eTIV"].notna()
    has_head_size = bool(sized.mean() >= 0.5) and not cohort.normalised
    if has_head_size:
        flow.keep("With an intracranial volume", sized)
    scans = flow.visits.reset_index(drop=True).copy()
    visit, case = scans.groupby("subject").cumcount() + 1, scans["diagnosis"] >= end_stage
    labelled = case | (scans["diagnosis"] == "CN")
    member = labelled.groupby(scans["subject"]).transform("first")
    role = np.select([~member, visit == 1, labelled], ["outside", "first", "later"], "between")
    n_cases, n_controls = (int((side & (role == "first")).sum()) for side in (case, ~case))
    if min(n_cases, n_controls) < selection.MIN_PER_GROUP:
        raise MorphoError(
            f"The template needs at least {selection.MIN_PER_GROUP} people with "
            f"{selection.or_worse(end_stage)} and {selection.MIN_PER_GROUP} unimpaired (CN) at "
            f"their first usable scan; {cohort.name} has {n_cases} and {n_controls}. Add people, "
            "or change end_stage or min_age (`morpho data check` counts the diagnoses)."
        )
    scans = scans.assign(visit=visit, case=case, role=role)
    return TemplateData(scans, names, flow.table, has_head_size)


def _inputs(
    train: np.ndarray, y: np.ndarray, test: np.ndarray, models: Sequence[str], lle: LLEMap
) -> dict[str, np.ndarray]:
    """Give each model's columns, for the training rows followed by the test rows."""
    blocks = {"full": np.vstack([train, test])}
    for name, embedding in (("lle", lle), ("pca", PCAMap())):
        if any(name in model for model in models):
            fitted = embedding.fit(train, y).embedding_
            blocks[name] = np.vstack([fitted, embedding.transform(test)]) / fitted.std(axis=0)
    return {model: np.hstack([blocks[part] for part in model.split("_")]) for model in models}


def _probabilities(X: np.ndarray, y: np.ndarray, random_state: int) -> np.ndarray:
    """Learn from the leading rows, which have labels, and score all."""
    return CalibratedSVM(random_state=random_state).fit(X[: len(y)], y).predict_proba(X)[:, 1]


def held_out_scores(
    scans: pd.DataFrame,
    features: Sequence[str],
    *,
    hold_out_people: bool = True,
    screen_inside: bool = True,
    icv: str = "volumes",
    roles: Sequence[str] | None = None,
    models: Sequence[str] = tuple(MODELS),
    threshold: float = 0.1,
    at_least: int = 2,
    n_neighbors: int = 16,
    n_splits: int = 10,
    random_state: int = 0,
) -> pd.DataFrame:
    """Train on first visits, and score scans that were not trained on.

    The defaults are the sound protocol; `**AS_PUBLISHED` gives the paper's.

    Parameters
    ----------
    scans, features
        From `template_data`.
    hold_out_people : bool
        Cross-validate by person. If false, train once and score the same people's later visits.
    screen_inside : bool
        Scale and screen on the training rows. If false, do so once, on every first and later
        visit, the scored ones included.
    icv : {"volumes", "all", "none"}
        What to divide by intracranial volume.
    roles : list of {"first", "later", "between"}, optional
        The visits to score: by default "first" with people held out, and otherwise "later".
        Later visits are sicker, so use `["later"]` to compare the protocols on the same scans.
    models : list of str
        Keys of `MODELS`.
    threshold, at_least
        See `ICCScreen`. With `at_least`, even data without signal are scored.

    Returns
    -------
    DataFrame
        The scored rows, on the index of `scans`: `subject`, `role`, `case`, `fold` and each model's
        probability. With "lle" and "full", `blended` mixes the neighbours' probabilities by LLE's
        weights. Where there are hippocampi, `hippocampus` is minus their volume, over head size
        unless `icv` is "none".
    """
    for model in set(models) - set(MODELS):
        raise MorphoError(f"There is no model {model!r}. {suggest(model, MODELS)}")
    first = scans[scans["role"] == "first"]
    tested = scans[scans["role"].isin(roles or ["first" if hold_out_people else "later"])]
    if tested.empty or not hold_out_people and (tested["role"] == "first").any():
        raise MorphoError(
            "Testing on the people who were trained on needs later visits of theirs, and no first "
            "ones. With one scan each, hold people out."
        )

    def screened(rows: pd.DataFrame) -> ScaledFeatures:
        z = ScaledFeatures(features, icv=icv).fit_transform(rows)
        screen = ICCScreen(threshold=threshold, at_least=at_least).fit(z, rows["case"])
        return ScaledFeatures(np.array(features)[screen.support_].tolist(), icv=icv).fit(rows)

    outside = None if screen_inside else screened(scans[scans["role"].isin(["first", "later"])])
    splits: Iterable[tuple[pd.DataFrame, pd.DataFrame]] = [(first, tested)]
    if hold_out_people:
        folds = person_folds(first["case"], n_splits=n_splits, random_state=random_state)
        splits = (
            (first.iloc[train], tested[tested["subject"].isin(first["subject"].iloc[held])])
            for train, held in folds
        )
    parts = []
    for fold, (train, test) in enumerate(splits):
        if test.empty:
            continue
        scaler, y = outside or screened(train), train["case"].to_numpy()
        lle = LLEMap(n_neighbors=n_neighbors, random_state=random_state)
        new = scaler.transform(test)
        with threadpool_limits(1):  # on matrices this small, threads only wait for each other
            inputs = _inputs(scaler.transform(train), y, new, models, lle)
            found = {m: cached(_probabilities)(X, y, random_state) for m, X in inputs.items()}
        part = pd.DataFrame({m: p[len(y) :] for m, p in found.items()}, index=test.index)
        if "lle" in models and "full" in models:
            part["blended"] = lle.interpolate(new, found["full"][: len(y)])
        parts.append(part.assign(fold=fold))
    scores = tested[["subject", "role", "case"]].join(pd.concat(parts))
    if (volume := hippocampal_volume(tested)) is not None:
        volume = volume if icv == "none" else volume / tested["eTIV"]
        scores["hippocampus"] = -volume.fillna(volume.median())
    return scores


def roc_curves(scores: pd.DataFrame) -> pd.DataFrame:
    """Trace each model's ROC curve from `held_out_scores`, for `charts.roc`."""
    grid = np.linspace(0, 1, 201)
    curves = (
        pd.DataFrame(
            {
                "model": label,
                "false_positive_rate": np.r_[0, grid],
                "sensitivity": np.r_[0, metrics.roc_points(scores["case"], scores[name], grid)],
            }
        )
        for name, label in LABELS.items()
        if name in scores
    )
    return pd.concat(curves, ignore_index=True)


def folds_of(scores: pd.DataFrame) -> pd.Series | None:
    """Give the folds of `held_out_scores`, or None if they were not cross-validated."""
    return scores["fold"] if scores["fold"].nunique() > 1 else None


def aucs(scores: pd.DataFrame) -> dict[str, metrics.Estimate]:
    """Estimate the AUC of each model in `held_out_scores`. The hippocampus was never trained."""
    return {
        name: metrics.auc(
            scores["case"],
            scores[name],
            groups=scores["subject"],
            folds=folds_of(scores) if name in MODELS else None,
        )
        for name in LABELS
        if name in scores
    }
