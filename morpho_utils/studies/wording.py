"""Words for a report. Its methods are read off the fitted steps, so they say what was done."""

import numpy as np
import pandas as pd

from morpho_utils.evaluation.classification import svm_note
from morpho_utils.methods.ageing import AgeingAndDisease
from morpho_utils.methods.neighbors import search_note
from morpho_utils.methods.normative import NormativeScores, SiteOffsets
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.visit_map import VisitMap

INTERVALS = (
    "Intervals come from 1,000 resamples of people. Cross-validated AUCs compare people within a "
    "fold, and the intervals of cross-validated scores are widened by √2."
)
_TERMS = {
    "male": "sex",
    "eTIV_litres": "head size",
    "log_holes": "image quality",
    "age_squared": "age",
}


def _adjusted_for(norms: NormativeScores) -> str:
    return ", ".join(dict.fromkeys(_TERMS.get(t, t.partition(": ")[0]) for t in norms.terms_))


def plain_headers(table: pd.DataFrame) -> pd.DataFrame:
    """Head a table in words. The number of clusters becomes text, since it counts no people."""
    table = table.astype({name: str for name in table if name == "n_clusters"})
    words = {"n_clusters": "clusters", "rand": "Rand index", "adjusted_rand": "adjusted"}
    return table.rename(columns=lambda name: words.get(name, name.replace("_", " ")))


def harmonisation(sites: SiteOffsets) -> str:
    """Say what was done about scanners."""
    fitted, said = len(set(sites.offsets_) - set(sites.scales_)), []
    if fitted > 1 and sites.for_age_ is not None:
        said.append(
            f"The offsets of {fitted} sites were estimated in healthy people, holding "
            f"{_adjusted_for(sites.for_age_)} fixed, and removed."
        )
    if sites.scales_:
        said.append(
            f"Scans from {len(sites.scales_)} further site(s) were shifted and rescaled to match, "
            "from their own healthy controls, with empirical-Bayes shrinkage."
        )
    return " ".join(said) or "No site offsets were removed."


def normalisation(norms: NormativeScores) -> str:
    """Say how measurements became z-scores."""
    if norms.precomputed:
        return f"The {len(norms.features)} measurements were z-scores already."
    adjusted = f", adjusted by linear regression for {_adjusted_for(norms)}" if norms.terms_ else ""
    return f"The {len(norms.features)} measurements were turned into z-scores{adjusted}."


def mapping(fitted: VisitMap) -> str:
    """Say how a UMAP map was made, and how visits were placed on it."""
    return (
        f"{harmonisation(fitted.sites_)} {normalisation(fitted.norms_)} They were embedded with "
        "UMAP (doi:10.48550/arXiv.1802.03426), and other visits were placed at the weighted mean "
        f"of their neighbours.{search_note(fitted.rows_)}"
    )


def shortcuts(X: np.ndarray, n_learnt: int) -> str:
    """Say what was approximated to map the rows X, and to classify from `n_learnt` of them."""
    return search_note(X) + svm_note(n_learnt)


def staging(model: ProgressionModel | AgeingAndDisease) -> str:
    """Say how visits were given a stage."""
    held = "Each person was placed by a model of the other four of five folds of people."
    if isinstance(model, AgeingAndDisease):
        return (
            f"Shrinkage discriminants of {len(model.features)} measurements scored the patterns of "
            f"impairment and of healthy ageing. {held}"
        )
    return (
        f"A mixed model (doi:10.2307/2529876) of {len(model.features)} measurements, with a level "
        f"in each and shared directions of change ({model.loadings_.shape[2]}), was fitted by "
        "expectation-maximisation. Stage was a ridge-weighted sum of the levels, and pace its rate "
        f"of change, both from a person's visits so far. {held}"
    )


def slopes(covariates: list[str]) -> str:
    """Say how rates of change were compared."""
    adjusted = f", adjusted for {', '.join(covariates)}" if covariates else ""
    return f"Rates were compared in a linear mixed model with random starts and slopes{adjusted}."


def forecasting(model: HazardModel, meaning: str) -> str:
    """Say how a forecast was fitted and scored."""
    kind = "proportional-hazards" if model.death_coef_ is None else "illness-death"
    inputs = ", ".join([*(["position", "velocity"] if model.position else []), *model.covariates])
    return (
        f"A piecewise-constant {kind} model on {inputs}, with interval-censored onset "
        f"(doi:10.1093/biostatistics/3.3.433), was fitted to yearly landmarks of "
        f"{model.n_people_:,} people. It gives {meaning}. Scores used censoring weights by study "
        f"year and diagnosis "
        "(doi:10.1198/016214507000000149), and shared out unseen onsets by the same kind of model."
    )
