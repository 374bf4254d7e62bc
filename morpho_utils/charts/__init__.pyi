from .basic import agreement, bars, heatmap, histogram, lines, losses, roc
from .brain import colour_limit, effect_brains, regions
from .cohort import centile_curves, gaps, spaghetti, timeline
from .estimates import checks, effect_sizes, intervals, ladder, settings
from .forecast import calibration, risk_surface, survival
from .linked import gallery
from .maps import cluster_maps, density, highlighted, over, panels, points, scatter, slider, stacked
from .paths import arrows, atlas, example_paths, person_paths
from .progression import path_panels, path_picker
from .stage import stage_density, stage_explorer, stage_map
from .theme import separate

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
