"""Words on a chart: plain names for regions, and visit numbers that make way."""

import re

import numpy as np
import pandas as pd

from morpho_utils.charts.theme import WIDTH
from morpho_utils.data.regions import CORTICAL, DESIKAN

NARROW = 240  # about the least width of a plot on a phone

_PREFIX = re.compile(
    "(caudal|rostral|anterior|posterior|inferior|superior|middle|lateral|medial|isthmus|pars"
    "|transverse|frontal(?=pole)|temporal(?=pole))"
)


def spelt_out(region: str) -> str:
    """Put the spaces into FreeSurfer's name for a part of the cortex."""
    return _PREFIX.sub(r"\1 ", region).replace("bankssts", "banks of the STS")


def region_name(feature: str, *, measure: bool = True) -> str:
    """Spell out FreeSurfer's name for a region. Any other name is left as it is.

    Examples
    --------
    >>> region_name("lh_caudalmiddlefrontal_thickness", measure=False)
    'Left caudal middle frontal'
    >>> region_name("Right-Inf-Lat-Vent"), region_name("MMSE")
    ('Right inferior lateral ventricle', 'MMSE')
    """
    if (parts := CORTICAL.fullmatch(feature)) and parts["region"] in DESIKAN:
        side = "Left" if parts["hemisphere"] == "lh" else "Right"
        region = spelt_out(parts["region"])
        return f"{side} {region} {parts['measure']}" if measure else f"{side} {region}"
    if feature.startswith(("Left-", "Right-")):
        words = feature.replace("Inf-Lat-Vent", "inferior lateral ventricle").replace("-", " ")
        return words.capitalize().replace("ventraldc", "ventral diencephalon")
    return feature


def spaced(pixels: pd.DataFrame, people: pd.Series, gap: float) -> np.ndarray:
    """Choose each person's visits that have room for a number: the last, then from the first."""
    places = (pixels.iloc[:, 0] + 1j * pixels.iloc[:, 1]).tolist()
    chosen: list[int] = []
    for *rows, last in people.groupby(people.to_numpy()).indices.values():
        kept = [last]
        for row in rows:
            if all(abs(places[row] - places[other]) >= gap for other in kept):
                kept.append(row)
        chosen += kept
    return np.isin(np.arange(len(places)), chosen)


def numbering(pixels: pd.DataFrame, people: pd.Series, width: int = WIDTH) -> dict[str, np.ndarray]:
    """Give the columns that `is_numbered` reads, for visits at these pixels of a full plot."""
    gap = 17
    return {
        "numbered": spaced(pixels, people, gap),
        "numbered_narrow": spaced(pixels, people, gap * width / NARROW),
    }


def is_numbered(width: int = WIDTH, signal: str = "width") -> str:
    """Filter for the visits whose numbers do not hide one another, at the plot's present width."""
    return f"{signal} < {width} ? datum.numbered_narrow : datum.numbered"
