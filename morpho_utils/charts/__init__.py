"""Tables in, Altair charts out. Nothing here fits a model."""

from morpho_utils.charts.basic import agreement, bars, heatmap, histogram, intervals, lines, roc
from morpho_utils.charts.brain import regions
from morpho_utils.charts.maps import (
    density,
    highlighted,
    over,
    panels,
    points,
    scatter,
    slider,
    stacked,
)
from morpho_utils.charts.paths import arrows, atlas, person_paths
from morpho_utils.charts.theme import separate

__all__ = [
    "agreement",
    "arrows",
    "atlas",
    "bars",
    "density",
    "heatmap",
    "highlighted",
    "histogram",
    "intervals",
    "lines",
    "over",
    "panels",
    "person_paths",
    "points",
    "regions",
    "roc",
    "scatter",
    "separate",
    "slider",
    "stacked",
]
