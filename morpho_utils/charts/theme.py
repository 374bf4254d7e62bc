"""One look for every figure, and one way to turn a chart into a specification."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

WIDTH, HEIGHT = 580, 320
SMALLEST = 5  # cells are merged until each holds this many people

INK, SLATE, GREY, PALE = "#1f2933", "#52606d", "#7b8794", "#cbd2d9"
# In every figure, blue means health and red means disease. Nothing else may take either.
BLUE, AMBER, RED = "#0072B2", "#E69F00", "#882255"
GREEN, ORANGE, VIOLET = "#009E73", "#D55E00", "#5B2A9D"
# For plain categories, such as clusters and methods. Any common colour blindness tells them apart.
PALETTE = [GREEN, ORANGE, VIOLET, "#DDCC55", "#222222"]
PALETTE += ["#B98AE8", "#6B4A12", "#8FDDB0", "#9B9B45", "#0B5D4B"]
FIXED = {
    "CN": BLUE,
    "MCI": AMBER,
    "Dementia": RED,
    "Stable": "#44AA99",
    "Converter": RED,
    "Control": BLUE,
    "Patient": RED,
    "Sound": GREEN,
    "As published": ORANGE,
    "Partly repaired": VIOLET,
    "Baseline": GREY,
    "Visits": ORANGE,  # as what is held out, which is sound only if it is people
    "People": GREEN,
    "holds": GREEN,
    "differs": ORANGE,
    "A finding": GREEN,
    "Could be chance": GREY,
    "Unknown": PALE,
}
RISK = [BLUE, "#d9cfd4", RED]
SIGNED = ["#8c510a", "#dfc27d", "#f7f7f7", "#80cdc1", "#01665e"]  # less is brown, more is green
_BETWEEN = [AMBER, GREEN, ORANGE, "#B98AE8"]

_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 13}
CONFIG: Any = {
    "background": "white",
    "autosize": {"type": "pad", "resize": True},  # a control may bring wider labels
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "axis": _TEXT | {"gridColor": "#eef1f4", "domainColor": PALE, "tickColor": PALE},
    "legend": _TEXT | {"orient": "bottom", "symbolOpacity": 1, "labelLimit": 260},
    "header": _TEXT | {"labelFontSize": 13, "labelFontWeight": "bold"},
    "title": {"color": INK, "fontSize": 14, "anchor": "start"},
    "range": {"category": PALETTE, "ramp": {"scheme": "viridis"}},
    "mark": {"color": PALETTE[0]},
    "text": {"color": INK, "fontSize": 12},
}
CONFIG["axis"] |= {"titleFontWeight": "normal", "labelOverlap": True, "labelSeparation": 4}
CONFIG["legend"] |= {"titleFontWeight": "normal", "gradientThickness": 10, "offset": 10}


def separate(chart: Any) -> Any:
    """Mark a chart whose rows stand alone, so that hiding one makes no other untrue."""
    return chart.properties(usermeta={"rows": "separate"})


def title_of(column: str) -> str:
    """Make an axis or legend title of a column's name."""
    units = {"age": "Age (years)", "x": "Axis 0", "y": "Axis 1", "auc": "AUC"}
    text = units.get(column, column if column.startswith("n_") else column.replace("_", " "))
    return text if column.startswith("n_") else text[:1].upper() + text[1:]


def stage_colours(stages: list[str]) -> dict[str, str]:
    """Colour any ordered stages as CN, MCI and dementia are: the first blue, the last red."""
    *between, last = (stage for stage in stages[1:] if stage != "Unknown")
    shades = {stages[0]: BLUE} | dict(zip(between, cycle(_BETWEEN), strict=False))
    return shades | {last: RED, "Unknown": PALE}


def signed_colours(values: Any, limit: float) -> np.ndarray:
    """Colour values from brown (-limit) to green (+limit). A missing one gets an empty string."""
    ramp = np.array([list(bytes.fromhex(shade[1:])) for shade in SIGNED]).T
    stops, known = np.linspace(-limit, limit, len(SIGNED)), np.nan_to_num(values)
    red, green, blue = (np.interp(known, stops, part).round().astype(int) for part in ramp)
    return np.where(np.isnan(values), "", np.char.mod("#%06x", red << 16 | green << 8 | blue))


def _inline(table: pd.DataFrame) -> dict[str, Any]:
    """Carry a table as rounded CSV, a third of the size of JSON records. Text stays text."""
    table = table.drop(columns="fewest", errors="ignore")
    table = table.astype(dict.fromkeys(table.select_dtypes("bool"), int))
    parse = dict.fromkeys(table.select_dtypes("number"), "number")
    for name, column in table.select_dtypes("floating").items():  # quicker than float_format
        values = column.astype(float).tolist()
        table[name] = [f"{value:.5g}" if value == value else "" for value in values]
    text = table.to_csv(index=False, lineterminator="\n")
    return {"values": text, "format": {"type": "csv", "parse": parse}}


def to_spec(chart: Any, vet: Callable[[pd.DataFrame], pd.DataFrame] | None = None) -> dict:
    """Serialise a chart in the theme. `vet` sees, and may replace, every table that it carries."""
    import altair as alt

    def carry(data: Any) -> Any:
        return _inline(vet(data) if vet else data) if isinstance(data, pd.DataFrame) else data

    alt.data_transformers.register("morpho", carry)
    with alt.data_transformers.enable("morpho"), alt.theme.enable("none"):
        spec = chart.to_dict(validate=False)
    own = spec.get("config", {})
    spec["config"] = CONFIG | own | {k: CONFIG[k] | own[k] for k in own.keys() & {"view", "axis"}}
    return spec
