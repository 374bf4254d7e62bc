"""Values by cortical region, drawn on Desikan outlines and as ranked bars."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.basic import bars
from morpho_utils.charts.labels import region_name
from morpho_utils.charts.theme import SIGNED, signed_colours


@cache
def outlines() -> list[dict[str, Any]]:
    """Read the GeoJSON shapes. `id` is like `lh_cuneus`, or empty for a hemisphere's edge."""
    return json.loads((files(__package__) / "desikan.geojson").read_bytes())["features"]


def by_region(values: pd.Series) -> pd.Series:
    """Re-index values from feature names, such as `lh_cuneus_thickness`, to drawn regions."""
    regions = values.index.astype(str).str.rsplit("_", n=1).str[0]
    values = values.groupby(regions).mean()
    return values[values.index.isin([shape["id"] for shape in outlines() if shape["id"]])]


def _scale(values: list[float], limit: float) -> alt.Scale:
    """Cut out the part of the ramp that the values span."""
    low, high = min(values), max(values)
    stops = np.linspace(-limit, limit, len(SIGNED)).tolist()
    domain = [low, *(stop for stop in stops if low < stop < high), high]
    return alt.Scale(domain=domain, range=signed_colours(domain, limit).tolist(), interpolate="rgb")


def brain(values: pd.Series, *, title: str, limit: float = 1.0) -> alt.LayerChart:
    """Colour regions from brown (-limit) to green (+limit). The left hemisphere is the top row.

    `values` is indexed by feature name. Regions without a value stay grey.
    """
    regions = by_region(values).round(2).to_dict()
    edges = [shape for shape in outlines() if not shape["id"]]
    known = [s | {"value": regions[s["id"]]} for s in outlines() if s["id"] in regions]
    known = [s | {"name": region_name(f"{s['id']}_area", measure=False)} for s in known]
    known = [s | {"edge": signed_colours(s["value"], limit).item()} for s in known]
    scale = _scale(list(regions.values()), limit)
    return (
        alt.layer(
            alt.Chart(alt.InlineData(values=edges)).mark_geoshape(fill="#d5dae0", stroke="#9aa5b1"),
            alt.Chart(alt.InlineData(values=known))
            .mark_geoshape(strokeWidth=3, strokeJoin="round")
            .encode(
                color=alt.Color("value:Q", scale=scale, title=title),
                stroke=alt.Stroke("edge:N", scale=None),  # a second scale would spoil the legend
                tooltip=[alt.Tooltip("name:N", title="Region"), "value:Q"],
            ),
        )
        .project("identity")
        .properties(width=320, height=220)
    )


def regions(values: pd.Series, *, title: str, limit: float = 1.0, n_bars: int = 12) -> Any:
    """Draw the largest values as bars, beside a brain where the features are cortical regions."""
    top = values.dropna().sort_values(key=abs, ascending=False).head(n_bars)
    names = top.index.astype(str)
    mixed = not names.str.endswith("_thickness").all()
    names = [region_name(name, measure=mixed) for name in names]
    ranked = bars(pd.DataFrame({"feature": names, "value": top.to_numpy()}), "feature", "value")
    ranked = ranked.encode(x=alt.X("value:Q", title=title).axis(tickCount=4))
    if len(by_region(values.dropna())) < 4:
        return ranked
    return alt.hconcat(
        brain(values.dropna(), title=title, limit=limit),
        ranked.properties(width=140),
    )
