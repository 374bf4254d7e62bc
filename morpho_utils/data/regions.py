"""FreeSurfer's names for cortical regions, and what a feature's name says about it."""

import re
from collections.abc import Iterable

DESIKAN = tuple(
    """bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal fusiform
    inferiorparietal inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual
    medialorbitofrontal middletemporal parahippocampal paracentral parsopercularis parsorbitalis
    parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus
    rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
    supramarginal frontalpole temporalpole transversetemporal insula""".split()  # noqa: SIM905
)
DKT = tuple(r for r in DESIKAN if r not in ("bankssts", "frontalpole", "temporalpole"))
# The regions whose borders differ most between the two atlases.
REDRAWN = tuple(
    """fusiform inferiortemporal insula lateralorbitofrontal medialorbitofrontal middletemporal
    parsorbitalis parstriangularis rostralanteriorcingulate rostralmiddlefrontal superiorfrontal
    superiortemporal""".split()  # noqa: SIM905
)

CORTICAL = re.compile(r"(?P<hemisphere>lh|rh)_(?P<region>[a-z]+)_(?P<measure>[a-z]+)")
DESTRIEUX = re.compile(r"[lr]h_(G|S|Lat|Pole)[_&.].+_(thickness|volume|area)")


def cortical_names(regions: Iterable[str], measure: str = "thickness") -> list[str]:
    """Spell out feature names for both hemispheres, left first."""
    regions = list(regions)
    return [f"{side}_{region}_{measure}" for side in ("lh", "rh") for region in regions]


def thickness_features(features: Iterable[str]) -> list[str]:
    """Pick the regional thicknesses, leaving out summaries such as a hemisphere's mean."""
    regional = set(cortical_names(DESIKAN))
    return [name for name in features if name in regional]
