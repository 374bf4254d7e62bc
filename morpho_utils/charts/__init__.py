"""Tables in, Altair charts out. Nothing here fits a model."""

from morpho_utils.charts.basic import (
    agreement,
    bars,
    heatmap,
    histogram,
    intervals,
    lines,
    losses,
    roc,
)
from morpho_utils.charts.brain import regions
from morpho_utils.charts.centiles import centile_curves, checks
from morpho_utils.charts.cohort import gaps, timeline
from morpho_utils.charts.examples import cluster_maps, example_paths
from morpho_utils.charts.forecast import calibration, ladder, risk_surface, settings, survival
from morpho_utils.charts.groups import colour_limit, effect_brains, effect_sizes, spaghetti
from morpho_utils.charts.linked import gallery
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
from morpho_utils.charts.progression import path_panels, path_picker
from morpho_utils.charts.stage import stage_density, stage_explorer, stage_map
from morpho_utils.charts.theme import separate

__all__ = [
    "agreement",
    "arrows",
    "atlas",
    "bars",
    "calibration",
    "centile_curves",
    "checks",
    "cluster_maps",
    "colour_limit",
    "density",
    "effect_brains",
    "effect_sizes",
    "example_paths",
    "gallery",
    "gaps",
    "heatmap",
    "highlighted",
    "histogram",
    "intervals",
    "ladder",
    "lines",
    "losses",
    "over",
    "panels",
    "path_panels",
    "path_picker",
    "person_paths",
    "points",
    "regions",
    "risk_surface",
    "roc",
    "scatter",
    "separate",
    "settings",
    "slider",
    "spaghetti",
    "stacked",
    "stage_density",
    "stage_explorer",
    "stage_map",
    "survival",
    "timeline",
]
