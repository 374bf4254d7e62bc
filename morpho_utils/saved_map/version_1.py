"""Turn the document of a format 1 file into that of format 2.

Format 1 named each part by its module and class. It had no model of death, no spread by age and no
pace of stable people, and took all scans without a `site` to come from one scanner.
"""

from typing import Any

_EMPTY: dict[str, list] = {"dict": []}
# Each class's tag, and the state that its files may lack.
_PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "normative.NormativeScores": ("norms", {"spread_": None, "ages_": None, "levels_": _EMPTY}),
    "normative.SiteOffsets": ("site offsets", {"common_variance_": 0.5, "covariates": []}),
    "screening.ScaledFeatures": ("scaled features", {}),
    "records.RecordsTransformer": ("records", {}),
    "umap_map.PCAMap": ("pca", {}),
    "umap_map.UMAPMap": ("umap", {}),
    "lle.LLEMap": ("lle", {}),
    "tsne.TSNEMap": ("t-sne", {"groups_": None}),
    "neighbors.RangeCheck": ("range check", {}),
    "clusters.SameSizeKMeans": ("clusters", {}),
    "atlas.PathAtlas": ("atlas", {}),
    "kernel_svm.KernelSVM": ("svm", {}),
    "calibrated_svm.CalibratedSVM": ("calibrated svm", {}),
    "survival.HazardModel": ("hazards", {"death_coef_": None, "levels_": _EMPTY}),
    "staged_risk.StagedHazardModel": ("staged hazards", {"death_coef_": None, "levels_": _EMPTY}),
}
_MEANING = (
    ", for someone who lives that long",
    ", if nobody died meanwhile. This map dates onset at the visit of diagnosis, which understates "
    "the risk where visits are far apart",
)


def _retagged(node: Any) -> Any:
    if isinstance(node, list):
        return [_retagged(item) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    content = _retagged(content)
    if kind != "estimator":
        return {kind: content}
    tag, lacking = _PARTS[content[0]]
    return {"part": tag, "state": lacking | dict(content[1]["dict"])}


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    """Give the same map as format 2 would hold it."""
    parts = dict(_retagged(document["parts"])["dict"])
    about = dict(parts["about"]["dict"])
    about["meaning"] = about["meaning"].replace(*_MEANING)
    about["known_sites"] = list(dict(parts["sites"]["state"]["offsets_"]["dict"]))
    about |= {"stable_pace": None, "held_out_auc": None, "covariates": []}
    about |= {"stages": {"tuple": ["CN", "MCI", "Dementia"]}}
    parts["about"] = {"dict": [list(pair) for pair in about.items()]}
    return {"map": parts}
