"""Charts that set the same people, or the same visits, on several maps."""

import altair as alt
import pandas as pd

from morpho_utils.charts.basic import drawn
from morpho_utils.charts.maps import axes, thinned
from morpho_utils.charts.paths import arrowheads, heading
from morpho_utils.charts.theme import PALE, PALETTE, WIDTH, colour

SIZE = (WIDTH // 2, 230)
UNIT = pd.DataFrame({"x": [0, 1], "y": [0, 1]})


def _in_unit_squares(table: pd.DataFrame) -> pd.DataFrame:
    """Stretch each `map` to fill its panel."""
    xy = table.groupby("map", sort=False)[["x", "y"]]
    return table.assign(**xy.transform(lambda v: (v - v.min()) / (v.max() - v.min() or 1)).round(3))


def _facet(table: pd.DataFrame) -> alt.Facet:
    return alt.Facet("map:N", title=None, sort=table["map"].unique().tolist())


def example_paths(table: pd.DataFrame) -> alt.FacetChart:
    """Draw the paths of the rows that have a `person`, over the others, on each `map`.

    Rows are in time order. Colour is the `outcome`, and a path starts at its person's letter.
    """
    data = _in_unit_squares(
        drawn(table, "map", "x", "y", "person", "outcome").reset_index(drop=True)
    )
    shown = data.dropna(subset="person")
    visits = shown.groupby(["map", "person"])
    moves = visits[["x", "y"]].diff()
    shown = shown.assign(
        visit=visits.cumcount() + 1,
        last=visits.cumcount(ascending=False) == 0,
        angle=heading(moves["x"], moves["y"], UNIT, SIZE),
    )
    backdrop = thinned(data[["map", "x", "y"]], 2000).assign(visit=0, last=False)
    base = alt.Chart().encode(**axes(UNIT, titled=False))
    path = base.transform_filter("datum.visit > 0").encode(color=colour(shown, "outcome"))
    start = "datum.visit == 1"
    layers = (
        base.mark_circle(size=10, color=PALE, opacity=0.5).transform_filter("datum.visit == 0"),
        path.mark_line(strokeWidth=1.6).encode(order="visit:Q", detail="person:N"),
        arrowheads(path, size=80).transform_filter("datum.last"),
        path.mark_circle(size=200, opacity=1, stroke="white").transform_filter(start),
        base.mark_text(color="white", fontWeight="bold", fontSize=10)
        .encode(text="person:N")
        .transform_filter(start),
    )
    return (
        alt.layer(*layers, data=pd.concat([backdrop, shown]))
        .properties(width=SIZE[0], height=SIZE[1])
        .facet(_facet(table), columns=2)
    )


def cluster_maps(table: pd.DataFrame) -> alt.FacetChart:
    """Draw each `map` coloured by `cluster`, numbered from zero. Noise (-1) is pale."""
    data = thinned(
        _in_unit_squares(drawn(table, "map", "x", "y", "cluster").reset_index(drop=True)), 12_000
    )
    shades = [PALE] + [PALETTE[n % len(PALETTE)] for n in range(data["cluster"].max() + 1)]
    scale = alt.Scale(domain=list(range(-1, len(shades) - 1)), range=shades)
    return (
        alt.Chart(data)
        .mark_circle(size=10, opacity=0.8)
        .encode(**axes(UNIT, titled=False), color=alt.Color("cluster:N", scale=scale, legend=None))
        .properties(width=SIZE[0], height=SIZE[1])
        .facet(_facet(table), columns=2)
    )
