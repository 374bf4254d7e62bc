"""Score the LLE template's classifiers, as Seo 2019 did and with each weakness repaired."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from morpho_utils.cache import cached
from morpho_utils.data.brain_features import hippocampal_volume
from morpho_utils.errors import MorphoError, suggest
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.calibrated_svm import CalibratedSVM
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.studies.template import TemplateData

MODELS = {
    "lle": "LLE",
    "pca": "PCA",
    "lle_full": "LLE + full features",
    "pca_full": "PCA + full features",
    "full": "Full features",
}
LABELS = MODELS | {"hippocampus": "Hippocampal volume alone"}
PAIRS = [("lle", "pca"), ("full", "lle"), ("lle_full", "full"), ("lle_full", "pca_full")]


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


@cached
def _probabilities(X: np.ndarray, y: np.ndarray, random_state: int) -> np.ndarray:
    """Learn from the leading rows, which have labels, and score all."""
    return CalibratedSVM(random_state=random_state).fit(X[: len(y)], y).predict_proba(X)[:, 1]


@cached
def held_out_scores(
    data: TemplateData,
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

    The defaults are the sound protocol, and `as_published` gives the paper's.

    Parameters
    ----------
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
    scans, features, first, icv = data.scans, data.features, data.first, data.divide(icv)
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
            found = {m: _probabilities(X, y, random_state) for m, X in inputs.items()}
        part = pd.DataFrame({m: p[len(y) :] for m, p in found.items()}, index=test.index)
        if "lle" in models and "full" in models:
            part["blended"] = lle.interpolate(new, found["full"][: len(y)])
        parts.append(part.assign(fold=fold))
    scores = tested[["subject", "role", "case"]].join(pd.concat(parts))
    if (volume := hippocampal_volume(tested)) is not None:
        volume = volume if icv == "none" else volume / tested["eTIV"]
        scores["hippocampus"] = -volume.fillna(volume.median())
    return scores


def as_published(data: TemplateData, **settings: Any) -> pd.DataFrame:
    """Score the same people's later visits, screening on all and dividing all by ICV."""
    if not data.revisited():
        raise MorphoError("Too few of the template's people were scanned again.")
    return held_out_scores(data, hold_out_people=False, screen_inside=False, icv="all", **settings)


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


@cached
def estimate(scores: pd.DataFrame) -> dict[str, Estimate]:
    """Estimate each model's AUC, two accuracies, and the paper's paired differences."""
    y, who = scores["case"], scores["subject"]
    folds = scores["fold"] if scores["fold"].nunique() > 1 else None
    found = {
        # The hippocampus was never trained, so it is not cross-validated.
        f"auc_{name}": metrics.auc(
            y, scores[name], groups=who, folds=folds if name in MODELS else None
        )
        for name in LABELS
        if name in scores
    }
    for name in ("full", "lle"):
        right = metrics.mean((scores[name] > 0.5) == y, groups=who)
        found[f"accuracy_{name}"] = right if folds is None else metrics.widened(right)
    for a, b in PAIRS if folds is None else [*PAIRS, ("full", "hippocampus"), ("full", "blended")]:
        if b in scores:
            gap = metrics.auc_difference(y, scores[a], scores[b], groups=who, folds=folds)
            found[f"auc_{a}_minus_{b}"] = gap
    return found


def meanings(protocol: str) -> dict[str, str]:
    """Say what the main results of `estimate` measure."""
    aucs = {f"auc_{name}": f"AUC, {protocol}: {label}" for name, label in LABELS.items()}
    return aucs | {"auc_lle_minus_pca": f"LLE's AUC minus PCA's, {protocol}"}


def auc_table(by_protocol: dict[str, dict[str, Estimate]]) -> pd.DataFrame:
    """Lay out the AUCs of `estimate` by `model` and `protocol`, with the baseline once."""
    rows = [
        {"model": label, **found[f"auc_{name}"].row()}
        | {"protocol": protocol if name in MODELS else "Baseline"}
        for protocol, found in by_protocol.items()
        for name, label in (LABELS if protocol == "Sound" else MODELS).items()
        if f"auc_{name}" in found
    ]
    return pd.DataFrame(rows)
