"""Charts of movement on a map: people's paths, mean arrows and the probability atlas."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import extent, heading, thinned
from morpho_utils.charts.labels import is_numbered, numbering
from morpho_utils.charts.maps import PANEL, UNIT, axes, in_unit_squares, scatter
from morpho_utils.charts.parts import colour, drawn, in_panels
from morpho_utils.charts.theme import GREY, HEIGHT, INK, PALE, RED, WIDTH, separate

MOST_PEOPLE, MOST_PATHS = 150, 16


def arrowheads(chart: alt.Chart, x: str = "x", y: str = "y", *, size: int = 110) -> alt.Chart:
    """Mark rows with triangles that point along their `angle` column."""
    return chart.mark_point(shape="triangle", filled=True, size=size, opacity=1).encode(
        x=f"{x}:Q", y=f"{y}:Q", angle=alt.Angle("angle:Q", scale=None)
    )


def person_paths(scans: pd.DataFrame) -> alt.LayerChart:
    """Draw people's latest scans. Clicking one shows that person's numbered path."""
    scans = scans.assign(visit=scans.groupby("subject").cumcount() + 1)
    n_visits = scans.groupby("subject", sort=False)["visit"].max()
    people = thinned(n_visits, MOST_PEOPLE)
    data = drawn(scans, "subject", "x", "y", "visit", "years", "diagnosis", "outcome")
    data = data[data["subject"].isin(people.index)].round({"years": 1})
    data["latest"] = data["visit"] == data["subject"].map(n_visits)
    pixels = data[["x", "y"]] * [WIDTH, HEIGHT] / [np.ptp(extent(data[c])) for c in "xy"]
    data = data.assign(**numbering(pixels, data["subject"]))
    moved = data.groupby("subject")["x"].agg(lambda x: x.iloc[-1] - x.iloc[0])
    opening = moved[people[moved.index] >= min(4, people.max())].sort_values()
    picked = alt.selection_point(
        name="person",
        fields=["subject"],
        value=[{"subject": opening.index[int(0.9 * len(opening))]}],
        empty=False,
        clear=False,
    )
    base = alt.Chart(data).encode(**axes(data))
    tooltip = ["subject:N", "visit:Q", "years:Q", "diagnosis:N"]
    ends = base.mark_circle(size=70, opacity=0.6, cursor="pointer").encode(
        color=colour(data, "outcome"), tooltip=tooltip
    )
    chosen = base.transform_filter(picked)
    numbered = chosen.transform_filter(is_numbered())
    named = alt.expr("person.subject ? 'Person ' + person.subject : 'Choose a person'")
    return alt.layer(
        ends.transform_filter("datum.latest").add_params(picked),
        chosen.mark_line(color=INK, strokeWidth=1.5).encode(order="visit:Q", detail="subject:N"),
        chosen.mark_circle(size=30, opacity=1, color=INK).encode(tooltip=tooltip),
        numbered.mark_circle(size=260, opacity=1, stroke="white").encode(
            color=colour(data, "outcome"), tooltip=tooltip
        ),
        numbered.mark_text(color="white", fontWeight="bold", fontSize=11).encode(
            text="visit:Q", tooltip=tooltip
        ),
    ).properties(width=WIDTH, height=HEIGHT, title=alt.Title(named))


def example_paths(table: pd.DataFrame) -> alt.FacetChart:
    """Draw the paths of the rows that have a `person`, over the others, on each `map`.

    Rows are in time order. Colour is the `outcome`, and a path starts at its person's letter.
    """
    data = in_unit_squares(drawn(table, "map", "x", "y", "person", "outcome"), "map")
    shown = data.dropna(subset="person")
    visits = shown.groupby(["map", "person"])
    moves = visits[["x", "y"]].diff()
    shown = shown.assign(
        visit=visits.cumcount() + 1,
        last=visits.cumcount(ascending=False) == 0,
        angle=heading(moves["x"], moves["y"], UNIT, PANEL),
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
    return in_panels(alt.layer(*layers, data=pd.concat([shown, backdrop])), "map", PANEL)


def arrows(moves: pd.DataFrame, backdrop: pd.DataFrame | None = None) -> alt.LayerChart:
    """Draw an arrow from `x`, `y` along `dx`, `dy` for each row, over a pale map if given."""
    data = drawn(moves, "x", "y", "cluster", "people", "outcome")
    data = data.assign(x2=moves["x"] + moves["dx"], y2=moves["y"] + moves["dy"])
    tips = data[["x2", "y2"]].set_axis(["x", "y"], axis="columns")
    ends = pd.concat([data[["x", "y"]], tips])
    # Whole numbers, so that the frame of a shared chart gives away no small group's position.
    frame = pd.concat([np.floor(ends), np.ceil(ends)]) if backdrop is None else backdrop
    base = alt.Chart(data.assign(angle=heading(moves["dx"], moves["dy"], frame))).encode(
        color=colour(data, "outcome"), tooltip=["cluster:N", "outcome:N", "people:Q"]
    )
    layers = [
        base.mark_rule(strokeWidth=3).encode(**axes(frame), x2="x2", y2="y2"),
        base.mark_circle(size=45, opacity=1).encode(x="x:Q", y="y:Q"),
        arrowheads(base, "x2", "y2", size=170),
    ]
    under = [] if backdrop is None else [scatter(backdrop)]
    return separate(alt.layer(*under, *layers).properties(width=WIDTH, height=HEIGHT))


def atlas(
    table: pd.DataFrame, *, opening: int = 3, title: str = "Share who reached the end stage"
) -> Any:
    """Draw the risk and interval of the most-used paths, with a switch between lengths."""
    used = table[table["people"] > 0].sort_values("people", ascending=False)
    data = used.groupby("length").head(MOST_PATHS).sort_index()
    data = drawn(data, "length", "path", "risk", "low", "high", "people", "converters", "stable")
    lengths = sorted(data["length"].unique().tolist())
    length = alt.param(
        name="length_shown",
        value=min(opening, lengths[-1]),
        bind=alt.binding_radio(options=lengths, name="Path length "),
    )
    base = (
        alt.Chart(data)
        .transform_filter(alt.datum.length == length)
        .encode(
            y=alt.Y("path:N", sort=None, title="Clusters visited, oldest first").axis(
                labelOverlap=False, labelPadding=8
            ),
            tooltip=["path:N", alt.Tooltip("risk:Q", format=".0%"), "converters:Q", "people:Q"],
        )
    )
    share = alt.X("low:Q", title=title).axis(format="%", tickCount=5)
    return separate(
        alt.layer(
            base.mark_rule(color=GREY, strokeWidth=2).encode(
                x=share.scale(domain=[0, 1]), x2="high"
            ),
            base.mark_circle(color=RED, opacity=1).encode(
                x="risk:Q", size=alt.Size("people:Q", scale=alt.Scale(range=[20, 300]), legend=None)
            ),
            base.mark_text(align="left", dx=12)
            .transform_calculate(counts="datum.converters + ' of ' + datum.people")
            .encode(x=alt.value("width"), text="counts:N"),
            alt.Chart(alt.InlineData(values=[{}]))
            .mark_text(text="Observed", align="left", dx=12, dy=-8, fontWeight="bold")
            .encode(x=alt.value("width"), y=alt.value(0)),
        )
        .add_params(length)
        .properties(title=alt.Title(alt.expr(f"'Paths of length ' + {length.name}")))
        .properties(width=470, height=max(150, 22 * int(data["length"].value_counts().max())))
    )
