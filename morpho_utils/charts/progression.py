"""People's paths over the template. Tables here have `x`, `y` and `probability`."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import extent, heading, thinned
from morpho_utils.charts.labels import is_numbered, numbering
from morpho_utils.charts.maps import axes
from morpho_utils.charts.parts import colour, drawn, in_panels
from morpho_utils.charts.paths import arrowheads
from morpho_utils.charts.theme import HEIGHT, INK, WIDTH

MAX_PEOPLE = 60
PANEL = (WIDTH // 2, 210)
TOOLTIP = ["visit:Q", "years:Q", "diagnosis:N", "probability:Q"]


def _steps(scans: pd.DataFrame, frame: pd.DataFrame, size: tuple[int, int]) -> pd.DataFrame:
    """Work out which scans get a number, and which steps are long enough for an arrowhead."""
    xy, per_unit = scans[["x", "y"]], np.array(size) / (frame.max() - frame.min())
    numbers = numbering(xy * per_unit, scans["subject"], size[0])
    move = xy.groupby(scans["subject"]).diff()
    middle = (xy - move / 2)[np.hypot(*(move * per_unit).to_numpy().T) > 22]
    data = drawn(scans, "subject", "visit", "years", "diagnosis", "x", "y", "probability")
    angle = heading(move["x"], move["y"], frame, size)
    return data.assign(mid_x=middle["x"], mid_y=middle["y"], angle=angle, **numbers).round(2)


def _shade(table: pd.DataFrame) -> alt.Color:
    return colour(table, "probability").legend(gradientOpacity=1)


def _visits(path: alt.Chart, shade: alt.Color, size: int) -> list[alt.Chart]:
    """Draw visits as numbered dots."""
    path = path.encode(tooltip=TOOLTIP)
    ink = alt.condition("abs(datum.probability - 0.5) < 0.25", alt.value(INK), alt.value("white"))
    return [
        path.mark_circle(size=size, opacity=1, stroke=INK, strokeWidth=0.6).encode(color=shade),
        path.mark_text(fontSize=10, fontWeight="bold").encode(text="visit:Q", fill=ink),
    ]


def _layers(
    path: alt.Chart, template: pd.DataFrame, frame: pd.DataFrame, dot: int, numbered: str
) -> list[Any]:
    """Draw the dimmed template, then one path's line, arrowheads and visits."""
    position, shade = axes(frame, titled=False), _shade(template)
    backdrop = alt.Chart(thinned(drawn(template, "x", "y", "probability"), 1500).round(2))
    faint = float(np.clip(150 / len(template), 0.15, 0.5))
    path = path.encode(**position)
    heads = arrowheads(path, "mid_x", "mid_y", size=dot // 3).encode(
        color=alt.value(INK), x=alt.X("mid_x:Q", title=None), y=alt.Y("mid_y:Q", title=None)
    )
    return [
        backdrop.mark_circle(size=dot / 10, opacity=faint).encode(**position, color=shade),
        path.mark_line(color=INK, strokeWidth=1.2).encode(order="visit:Q"),
        heads.transform_filter("isValid(datum.mid_x)"),
        path.mark_circle(size=dot / 6, opacity=1, stroke=INK, strokeWidth=0.6).encode(
            color=shade, tooltip=TOOLTIP
        ),
        *_visits(path.transform_filter(numbered), shade, dot),
    ]


def path_panels(scans: pd.DataFrame, template: pd.DataFrame, people: Sequence[str]) -> Any:
    """Draw one panel per person, in order, as in figure 6 of Seo 2019.

    `scans` also has `subject`, `visit`, `years` and `diagnosis`.
    """
    scans = pd.concat(scans[scans["subject"] == person] for person in people)
    frame = pd.concat([template, scans])[["x", "y"]]
    data = _steps(scans, frame, PANEL)
    span = data.groupby("subject")["years"].transform(lambda years: years.max() - years.min())
    data["panel"] = "Person " + data["subject"] + span.map(", {:.1f} years".format)
    layers = _layers(alt.Chart(), template, frame, 190, is_numbered(PANEL[0], "child_width"))
    return in_panels(alt.layer(*layers, data=data), "panel", PANEL)


def _menu(scans: pd.DataFrame, readings: pd.DataFrame, start: str) -> dict[str, str]:
    """Describe `start` and people at even steps from slow to fast, sorted by their course."""
    others = readings[readings["subject"] != start]
    if others["rate"].count() >= MAX_PEOPLE:  # one visit makes no path
        others = others.dropna(subset="rate")
    places = np.linspace(0, len(others) - 1, min(MAX_PEOPLE - 1, len(others))).round()
    people = [start, *others.sort_values("rate")["subject"].iloc[places.astype(int)]]
    labels = {}
    for person, visits in scans[scans["subject"].isin(people)].groupby("subject"):
        stages = visits["diagnosis"].dropna().astype(str).tolist() or ["No diagnosis"]
        course = " → ".join(dict.fromkeys([stages[0], stages[-1]]))
        seen = "1 visit" if len(visits) == 1 else f"{len(visits)} visits"
        labels[person] = f"{course}, {seen}: {person}"
    return dict(sorted(labels.items(), key=lambda item: item[1]))


def path_picker(
    scans: pd.DataFrame, template: pd.DataFrame, readings: pd.DataFrame, *, start: str
) -> alt.VConcatChart:
    """Draw the path and the four readings of one person, chosen from a menu of up to 60."""
    menu = _menu(scans, readings, start)
    readings = readings[readings["subject"].isin(menu)]
    scans = scans[scans["subject"].isin(readings["subject"])]
    frame = pd.concat([template, scans])[["x", "y"]]
    person = alt.param(
        name="person",
        value=start,
        bind=alt.binding_select(options=list(menu), labels=list(menu.values()), name="Person "),
    )
    chosen = alt.datum.subject == person
    path = alt.Chart(_steps(scans, frame, (WIDTH, HEIGHT))).transform_filter(chosen)
    words = (
        alt.Chart(
            drawn(readings, "subject", "location", "probability", "direction", "rate").round(2)
        )
        .transform_filter(chosen)
        .transform_calculate(
            words="['Location: ' + format(datum.location, '.0%')"
            " + ' of the template lies to the left',"
            "'Probability: ' + format(datum.probability, '.2f'),"
            "'Direction: ' + datum.direction,"
            "'Rate: ' + (isValid(datum.rate) ? format(datum.rate, '+.2f') + ' SD a year'"
            " : 'unknown')]"
        )
        .mark_text(align="left", baseline="top", lineHeight=16)
        .encode(x=alt.value(0), y=alt.value(-68), text="words:N")
    )
    last = scans.groupby("subject")["years"].transform("max").clip(lower=0.1)
    pixels = pd.DataFrame(
        {
            "across": 0.8 * WIDTH * scans["years"] / last,  # the axis runs on to a round number
            "up": 130 * scans["x"] / np.ptp(extent(frame["x"])),
        }
    )
    timed = drawn(scans, "subject", "visit", "years", "diagnosis", "x", "probability").round(2)
    timed = timed.assign(**numbering(pixels, scans["subject"]))
    over_time = (
        alt.Chart(timed)
        .transform_filter(chosen)
        .encode(
            x=alt.X("years:Q", title="Years since the first visit").axis(tickCount=8),
            y=alt.Y("x:Q", title="Axis 0").scale(domain=extent(frame["x"]), nice=False),
        )
    )
    line = over_time.mark_line(color=INK, strokeWidth=1.2, point={"color": INK, "size": 20})
    numbered = over_time.transform_filter(is_numbered())
    return alt.vconcat(
        alt.layer(*_layers(path, template, frame, 240, is_numbered()), words).properties(
            width=WIDTH, height=HEIGHT
        ),
        alt.layer(line, *_visits(numbered, _shade(template), 190)).properties(
            width=WIDTH, height=130
        ),
        title=alt.Title(alt.expr(f"'Person ' + {person.name}")),
    ).add_params(person)
