"""What a saved map holds, in format 2: a tag for each kind of part, and its typed state.

The tags and the names of the state are the format. A class may move or be renamed freely. A new
kind of part needs only a new entry; changing an entry needs a new version and a migration.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.methods.ageing import AgeingAndDisease
from morpho_utils.methods.atlas import PathAtlas
from morpho_utils.methods.calibrated_svm import CalibratedSVM
from morpho_utils.methods.clusters import SameSizeKMeans
from morpho_utils.methods.kernel_svm import KernelSVM
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.neighbors import RangeCheck
from morpho_utils.methods.normative import NormativeScores, SiteOffsets
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.records import RecordsTransformer
from morpho_utils.methods.screening import ScaledFeatures
from morpho_utils.methods.staged_risk import InformedHazardModel, StagedHazardModel
from morpho_utils.methods.straighten import Straightener
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.umap_map import PCAMap, UMAPMap

Array, Items = np.ndarray, list | tuple
State = dict[str, Any]  # each name's type

_HAZARDS: State = {
    "position": Items,
    "covariates": Items,
    "horizon_years": Real,
    "end_stage": str,
    "penalties": Items,
    "levels_": dict,
    "terms_": list,
    "mean_": Array,
    "scale_": Array,
    "n_people_": int,
    "edges_": Array,
    "penalty_": Real,
    "coef_": Array,
    "death_coef_": Array | None,
    "covariance_": Array,
}
_NEIGHBOURS: State = {
    "random_state": int,
    "n_features_in_": int,
    "embedding_": Array,
    "rows_": Array,
    "groups_": Array | None,
}

PARTS: dict[str, tuple[type, State]] = {
    "norms": (
        NormativeScores,
        {"features": Items, "covariates": Items, "precomputed": bool, "terms_": list}
        | {"centre_": Array, "coef_": Array, "sd_": Array, "spread_": Array | None}
        | {"ages_": Array | None, "levels_": dict},
    ),
    "site offsets": (
        SiteOffsets,
        {"features": Items, "offsets_": dict, "scales_": dict, "controls_": dict}
        | {"for_age_": NormativeScores | None, "common_variance_": Real, "covariates": Items},
    ),
    "scaled features": (
        ScaledFeatures,
        {"features": Items, "icv": str, "divided_": Array, "head_size_": Real}
        | {"mean_": Array, "sd_": Array},
    ),
    "records": (
        RecordsTransformer,
        {"columns": Items, "as_published": bool, "carry_years": Real, "missingness_variance": Real}
        | {"numeric_": list, "medians_": Array, "means_": Array, "scales_": Array}
        | {"categories_": dict, "gap_means_": Array, "gap_axes_": Array},
    ),
    "pca": (
        PCAMap,
        {"n_components": int, "n_features_in_": int, "mean_": Array, "axes_": Array}
        | {"embedding_": Array},
    ),
    "umap": (
        UMAPMap,
        _NEIGHBOURS
        | {"n_neighbors": int, "min_dist": Real, "n_components": int, "optimizer": str}
        | {"n_epochs": int},
    ),
    "lle": (LLEMap, _NEIGHBOURS | {"n_neighbors": int, "max_rows": int, "anchors_": Array}),
    "t-sne": (TSNEMap, _NEIGHBOURS | {"perplexity": Real, "n_iter": int, "perplexity_": Real}),
    "range check": (
        RangeCheck,
        {"quantile": Real, "n_neighbors": int, "rows_": Array, "groups_": Array, "limit_": Real},
    ),
    "clusters": (
        SameSizeKMeans,
        {"n_clusters": int, "max_iter": int, "random_state": int, "n_features_in_": int}
        | {"n_iter_": int, "cluster_centers_": Array, "labels_": Array, "inertia_": Real},
    ),
    "atlas": (
        PathAtlas,
        {"n_clusters": int, "length": int, "shrinkage": Real, "people_": list, "converters_": list},
    ),
    "svm": (
        KernelSVM,
        {"C": Real, "sharpness": Real, "balanced": bool, "max_rows": int, "random_state": int}
        | {"n_features_in_": int, "classes_": Array, "gamma_": Real, "pairs_": Array}
        | {"coefficients_": Array, "support_vectors_": Array, "intercepts_": Array},
    ),
    "calibrated svm": (
        CalibratedSVM,
        {"n_splits": int, "random_state": int, "n_features_in_": int, "classes_": Array}
        | {"slope_": Real, "intercept_": Real, "machine_": KernelSVM},
    ),
    "hazards": (HazardModel, _HAZARDS),
    "staged hazards": (StagedHazardModel, _HAZARDS | {"staged_": HazardModel}),
    "informed hazards": (InformedHazardModel, _HAZARDS | {"informed_": list}),
    "progression": (
        ProgressionModel,
        {"features": Items, "covariates": Items, "n_directions": int | None, "n_steps": int}
        | {"levels_": dict, "terms_": list, "mean_": Array, "sd_": Array, "scales_": Straightener}
        | {"span_": Real, "usual_scan_": Array, "varies_": Array, "start_": Array, "trend_": Array}
        | {"loadings_": Array, "own_": Array, "noise_": Array, "normal_": Array}
        | {"weights_": Array, "declines_": bool},
    ),
    "straightener": (Straightener, {"knots_": list, "sd_": Array, "corrections_": Array}),
    "ageing and disease": (
        AgeingAndDisease,
        {"features": Items, "covariates": Items, "norms_": NormativeScores}
        | {"covariance_": Array, "patterns_": Array},
    ),
}

MAP: State = {
    "features": list,
    "prepare": list,
    "embedding": UMAPMap | LLEMap | TSNEMap | PCAMap | ProgressionModel | AgeingAndDisease,
    "template": pd.DataFrame,
    "about": dict,
    "sites": SiteOffsets,
    "range_check": RangeCheck,
    "clusters": SameSizeKMeans | None,
    "atlas": PathAtlas | None,
    "classifier": CalibratedSVM | None,
    "risk": HazardModel | None,
}
ABOUT: State = {
    "notebook": str,
    "cohorts": dict,
    "credit": str,
    "software": str | None,
    "atlas": str | None,
    "known_sites": list,
    "adapted": dict,
    "healthy_scale": bool,
    "normalised": bool,
    "medians": dict,
    "meaning": str,
    "stages": tuple,
    "covariates": list,
    "start_stage": str,
    "ages": tuple,
    "typical": dict,
    "noise": Array | None,
    "noise_source": str,
    "stable_pace": dict | None,
    "held_out_auc": dict | None,
}


def declared(values: dict[str, Any], state: State) -> dict[str, Any]:
    """Pick out the declared state. One that is missing or of another type is an error."""
    for name, kind in state.items():
        if not isinstance(values[name], kind):
            raise TypeError(f"{name} is a {type(values[name]).__name__}, and should be {kind}.")
    return {name: values[name] for name in state}
