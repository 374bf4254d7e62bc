"""Values by cortical region, drawn on Desikan outlines and as ranked bars."""

import json
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.basic import bars
from morpho_utils.charts.geometry import outlines
from morpho_utils.charts.labels import region_name
from morpho_utils.charts.theme import SIGNED, signed_colours

MOST_BARS = 12


def _by_region(values: pd.Series) -> pd.Series:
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


def _shapes(features: list[dict[str, Any]]) -> alt.Chart:
    """Carry outlines as text. Altair would copy and check every point of a list, many times."""
    text = json.dumps(features, separators=(",", ":"))
    return alt.Chart(alt.InlineData(values=text, format={"type": "json"}))


def _brain(values: pd.Series, *, title: str, limit: float) -> alt.LayerChart:
    """Colour regions from brown (-limit) to green (+limit). The left hemisphere is the top row.

    `values` is indexed by feature name. Regions without a value stay grey.
    """
    regions = _by_region(values).round(2).to_dict()
    edges = [shape for shape in outlines() if not shape["id"]]
    known = [s | {"value": regions[s["id"]]} for s in outlines() if s["id"] in regions]
    known = [s | {"name": region_name(f"{s['id']}_area", measure=False)} for s in known]
    known = [s | {"edge": signed_colours(s["value"], limit).item()} for s in known]
    scale = _scale(list(regions.values()), limit)
    return (
        alt.layer(
            _shapes(edges).mark_geoshape(fill="#d5dae0", stroke="#9aa5b1"),
            _shapes(known)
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


def regions(values: pd.Series, *, title: str, limit: float = 1.0) -> Any:
    """Draw the largest values as bars, beside a brain where the features are cortical regions."""
    top = values.dropna().sort_values(key=abs, ascending=False).head(MOST_BARS)
    names = top.index.astype(str)
    mixed = not names.str.endswith("_thickness").all()
    names = [region_name(name, measure=mixed) for name in names]
    table = pd.DataFrame({"feature": names, "value": top.to_numpy()})
    ranked = bars(table, "feature", "value", title=title)
    if len(_by_region(values.dropna())) < 4:
        return ranked
    both = _brain(values.dropna(), title=title, limit=limit) | ranked.properties(width=140)
    return both.resolve_legend(color="independent")  # so that it stays under the brain on a phone


def colour_limit(values: pd.Series) -> float:
    """Give a round end for a brain's colour scale, so that the legend covers every region."""
    largest = np.nan_to_num(_by_region(values).abs().max())
    return float(next((end for end in (0.4, 1, 2) if largest <= end), 4))


def effect_brains(table: pd.DataFrame) -> dict[str, alt.HConcatChart]:
    """Draw, for each cortical measure, every region's `value` beside those that are `found`."""
    drawings = {}
    for kind, rows in table.set_index("feature").groupby(lambda name: name.rpartition("_")[2]):
        if len(_by_region(rows["value"])) < 4:
            continue
        limit = colour_limit(rows["value"])
        panels = {"Every region": rows, "Findings only": rows[rows["found"]]}
        if rows["found"].all():
            panels = {"Every region is a finding": rows}
        drawings[kind] = alt.hconcat(
            *(
                _brain(shown["value"], title="Effect size (SDs)", limit=limit).properties(
                    title=title, width=280, height=195
                )
                for title, shown in panels.items()
                if len(_by_region(shown["value"]))
            )
        )
    return drawings
