"""The map of stage and pace: a person's path with its uncertainty, and the forecast from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import ellipses, extent, thinned
from morpho_utils.charts.labels import region_name
from morpho_utils.charts.maps import density
from morpho_utils.charts.parts import colour, drawn
from morpho_utils.charts.theme import GREEN, GREY, INK, PALE, WIDTH


def _position(frame: pd.DataFrame, titles: Sequence[str]) -> dict[str, Any]:
    return {
        channel: kind(f"{channel}:Q", title=title)
        .scale(domain=extent(frame[channel]), nice=False)
        .axis(tickCount=6, grid=False)
        for (channel, kind), title in zip((("x", alt.X), ("y", alt.Y)), titles, strict=True)
    }


def _cloud(everyone: pd.DataFrame, position: dict[str, Any], opacity: float) -> alt.Chart:
    by = "diagnosis" if everyone["diagnosis"].nunique() > 1 else "age"
    data = thinned(drawn(everyone.dropna(subset=by), "x", "y", by), 1500).round(2)
    dots = alt.Chart(data).mark_circle(size=22, opacity=opacity, clip=True)
    return dots.encode(**position, color=colour(data, by, "Others" if opacity < 0.4 else None))


def stage_map(everyone: pd.DataFrame, titles: Sequence[str]) -> alt.Chart:
    """Draw a dot for each row's `x` and `y`, coloured by diagnosis."""
    return _cloud(everyone, _position(everyone, titles), 0.6).properties(width=WIDTH, height=320)


def stage_density(everyone: pd.DataFrame, titles: Sequence[str]) -> alt.Chart:
    """Draw the map's `density`, for sharing, with its axes named."""
    chart = density(everyone)
    x, y = chart.encoding.x, chart.encoding.y
    return chart.encode(x=x.title(titles[0]), y=y.title(titles[1]))


def stage_explorer(
    everyone: pd.DataFrame,
    placed: pd.DataFrame,
    fans: pd.DataFrame,
    people: Mapping[str, str],
    measure: str,
    *,
    titles: Sequence[str],
) -> alt.VConcatChart:
    """Step through a person's visits, on the map and in the forecast of one measurement.

    `placed` has the chosen `people`'s visits with what was `measured`, and `fans` the forecasts.
    """
    label = {subject: name for name, subject in people.items()}
    steps = placed.assign(visit=placed.groupby("subject").cumcount() + 1)
    steps["final"] = ~steps["subject"].duplicated(keep="last")
    x, y = ellipses(steps)
    rings = steps[["subject", "visit", "final"]].iloc[np.repeat(np.arange(len(x)), x.shape[1])]
    rings = rings.assign(x=x.ravel(), y=y.ravel(), turn=np.tile(np.arange(x.shape[1]), len(x)))
    fans = fans.merge(steps[["subject", "visit", "final"]])
    steps["note"] = steps["visit"].map("Visit {}".format) + np.where(
        steps["final"], " (the last)", ""
    )
    steps["note"] += steps["age"].map(", aged {:.0f}".format)
    steps["note"] += (": " + steps["diagnosis"].astype("str")).fillna("")
    menu = alt.binding_select(options=list(people), name="Person ")
    slider = alt.binding_range(min=1, max=int(steps["visit"].max()), step=1, name="Visits so far ")
    who = alt.param(name="who", value=next(iter(people)), bind=menu)
    upto = alt.param(name="upto", value=min(3, int(steps["visit"].max())), bind=slider)

    def own(table: pd.DataFrame, when: str = "true") -> alt.Chart:
        data = table.assign(person=table["subject"].map(label)).drop(columns="subject").round(3)
        return alt.Chart(data).transform_filter(f"datum.person == who && ({when})")

    past, now = "datum.visit <= upto", "datum.visit == upto || datum.final && datum.visit < upto"
    steps = drawn(steps, "subject", "visit", "final", "age", "x", "y", "measured", "note")
    usual = everyone[["x", "y"]].quantile([0.005, 0.995])
    position = _position(pd.concat([usual, rings]), titles)
    ring, path = {**position, "order": "turn:Q"}, own(steps, past).encode(**position)
    top = alt.layer(
        _cloud(everyone, position, 0.25),
        own(rings, "datum.visit == 1")
        .mark_line(color=GREY, strokeDash=[3, 3], strokeWidth=1)
        .encode(**ring),
        own(rings, now).mark_line(color=GREEN, fill=GREEN, fillOpacity=0.15).encode(**ring),
        path.mark_line(color=INK, strokeWidth=1.5).encode(order="visit:Q"),
        path.mark_circle(color=INK, size=35, opacity=1).encode(tooltip="note:N"),
        own(steps, now)
        .mark_circle(color=INK, size=150, opacity=1, stroke="white")
        .encode(**position),
        own(steps, now)
        .mark_text(align="left", baseline="top", fontWeight="bold", fontSize=13)
        .encode(x=alt.value(6), y=alt.value(0), text="note:N"),
    )
    age = (
        alt.X("age:Q", title="Age (years)")
        .scale(zero=False, nice=False, padding=10)
        .axis(tickCount=6)
    )

    def height(name: str) -> alt.Y:
        return alt.Y(f"{name}:Q", title=region_name(measure)).scale(zero=False).axis(tickCount=5)

    dots = {"x": age, "y": height("measured")}
    bottom = alt.layer(
        # Every fan, unseen, holds the axes still as the slider moves.
        own(fans).mark_rule(opacity=0).encode(x=age, y=height("low"), y2="high:Q"),
        own(fans, now)
        .mark_area(color=GREEN, opacity=0.18)
        .encode(x=age, y=height("low"), y2="high:Q"),
        own(fans, now).mark_line(color=GREEN).encode(x=age, y=height("value")),
        own(steps, f"!({past})")
        .mark_point(color=GREY, fill=PALE, fillOpacity=0.2, size=45)
        .encode(**dots),
        own(steps, past).mark_circle(color=INK, size=60, opacity=1).encode(**dots),
    )
    both = top.properties(width=WIDTH, height=290) & bottom.properties(width=WIDTH, height=170)
    return both.add_params(who, upto).resolve_legend(color="independent")
