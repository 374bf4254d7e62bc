"""Tell brain measurements from scores, and regions from the sums that repeat them."""

import re
from collections.abc import Sequence

import pandas as pd

from morpho_utils.data.names import MEASURES, MIDLINE
from morpho_utils.data.regions import DESIKAN, DESTRIEUX, cortical_names

_CORTICAL = {name for m in MEASURES for name in cortical_names((*DESIKAN, "unknown"), m)}
_SEGMENT = re.compile(r"(Left|Right)-(?!WhiteSurfArea).+|5th-Ventricle|Optic-Chiasm")
# Each sum, and a pattern for the parts that make it redundant.
_SUMS = {
    "Hippocampus": "-Hippocampus$",
    "Ventricles": "-Lateral-Ventricle$",
    "Entorhinal": "h_entorhinal_volume$",
    "Fusiform": "h_fusiform_volume$",
    "MidTemp": "h_middletemporal_volume$",
    "Left-Cerebral-Cortex": "^lh_.*_volume$",
    "Right-Cerebral-Cortex": "^rh_.*_volume$",
    **dict.fromkeys(("WholeBrain", "BrainVolume", "nWBV"), "^[lr]h_|-Cerebral-"),
}


def _is_segment(name: str) -> bool:
    return bool(_SEGMENT.fullmatch(name)) or name in MIDLINE.split()


def is_volume(name: str) -> bool:
    """Say whether a feature is a volume in mm³, which grows with the head."""
    return name != "nWBV" and (name in _SUMS or name.endswith("_volume") or _is_segment(name))


def brain_features(features: Sequence[str]) -> list[str]:
    """Pick the regional measurements, and a sum only where its parts are absent.

    Examples
    --------
    >>> brain_features(["Left-Hippocampus", "Hippocampus", "nWBV", "MMSE", "eTIV"])
    ['Left-Hippocampus', 'nWBV']
    """
    regional = [
        name
        for name in features
        if name in _CORTICAL or _is_segment(name) or DESTRIEUX.fullmatch(name)
    ]
    return [
        name
        for name in features
        if (
            not any(re.search(_SUMS[name], part) for part in regional)
            if name in _SUMS
            else name in regional
        )
    ]


def hippocampal_volume(visits: pd.DataFrame) -> pd.Series | None:
    """Give both hippocampi's volume, or None if the table has none."""
    for names in (["Left-Hippocampus", "Right-Hippocampus"], ["Hippocampus"]):
        volume = visits.reindex(columns=names).sum(axis="columns", skipna=False)
        if volume.notna().mean() >= 0.5:
            return volume
    return None
