"""The LLE template at the paper's size: five tuned SVMs under both protocols, and the placement."""

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.manifold import LocallyLinearEmbedding, trustworthiness
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from morpho_utils.data.brain_features import is_volume
from morpho_utils.data.simulate import simulate
from morpho_utils.methods.calibrated_svm import COSTS, SHARPNESS
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures
from morpho_utils.studies.template import TemplateData, choose_scans
from morpho_utils.studies.template_scores import MODELS, as_published, held_out_scores

PEOPLE = 562
SCORED = ("full", "lle", "pca")


def data(scale: float = 1) -> TemplateData:
    """Simulate a study of the paper's size, times `scale`."""
    return choose_scans(simulate("simulated", n_people=round(PEOPLE * scale)))


def _quality(
    sound: pd.DataFrame, published: pd.DataFrame, X: np.ndarray, layout: np.ndarray
) -> dict[str, float]:
    return {
        **{f"AUC: {MODELS[m]}": roc_auc_score(sound["case"], sound[m]) for m in SCORED},
        **{
            f"AUC as published: {MODELS[m]}": roc_auc_score(published["case"], published[m])
            for m in SCORED
        },
        "Brier score (lower is better)": brier_score_loss(sound["case"], sound["full"]),
        "trustworthiness": trustworthiness(X[:2000], layout[:2000], n_neighbors=15),
    }


def ours(data: TemplateData) -> dict[str, float]:
    """Run the analysis as the notebook does."""
    scans, first = data.scans, data.scans[data.scans["role"] == "first"]
    sound = held_out_scores(data)
    published = as_published(data)
    scaler = ScaledFeatures(data.features).fit(first)
    screen = ICCScreen().fit(scaler.transform(first), first["case"])
    X = screen.transform(scaler.transform(first))
    lle = LLEMap().fit(X, first["case"])
    lle.transform(screen.transform(scaler.transform(scans)))
    return _quality(sound, published, X, lle.embedding_)


def _screened(fractions: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """Scale and screen on the rows of `y`, and return every row."""
    fractions = fractions.fillna(fractions.loc[y.index].mean())
    z = StandardScaler().set_output(transform="pandas").fit(fractions.loc[y.index])
    f = f_classif(fractions.loc[y.index], y)[0]
    size = len(y) - (y.value_counts() ** 2).sum() / len(y)
    return z.transform(fractions).loc[:, (f - 1) / (f + size - 1) >= 0.1]


def _five_models(z: pd.DataFrame, y: pd.Series, test: pd.Series) -> pd.DataFrame:
    X, new = z.loc[y.index].to_numpy(), z.loc[test.index].to_numpy()
    blocks = {"full": (X, new)}
    for name, model in (("lle", LocallyLinearEmbedding(n_neighbors=16)), ("pca", PCA(2))):
        fitted = model.set_params(random_state=0).fit_transform(X)
        blocks[name] = (fitted / fitted.std(axis=0), model.transform(new) / fitted.std(axis=0))
    scores = test.to_frame()
    for name in MODELS:
        X, new = (np.hstack([blocks[part][side] for part in name.split("_")]) for side in (0, 1))
        grid = {"C": COSTS, "gamma": np.array(SHARPNESS) / (X.shape[1] * X.var())}
        search = GridSearchCV(SVC(), grid, scoring="roc_auc", cv=10, refit=False).fit(X, y)
        svm = CalibratedClassifierCV(SVC(**search.best_params_), ensemble=False).fit(X, y)
        scores[name] = svm.predict_proba(new)[:, 1]
    return scores


def baseline(data: TemplateData) -> dict[str, float]:
    """Run the same analysis, on the same grid and outer folds, with stock scikit-learn."""
    scans, volumes = data.scans, list(filter(is_volume, data.features))
    y, later = (scans.loc[scans["role"] == role, "case"] for role in ("first", "later"))
    all_divided = scans[data.features].div(scans["eTIV"], axis="index")
    fractions = scans[data.features].assign(**all_divided[volumes])
    folds = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(y, y):
        z = _screened(fractions.loc[y.index], y.iloc[train])
        folds.append(_five_models(z, y.iloc[train], y.iloc[test]))
    published = _five_models(_screened(all_divided, pd.concat([y, later])), y, later)
    z = _screened(fractions, y)
    X = z.loc[y.index].to_numpy()
    lle = LocallyLinearEmbedding(n_neighbors=16, random_state=0).fit(X)
    lle.transform(z.to_numpy())
    return _quality(pd.concat(folds), published, X, lle.embedding_)
