"""Charts of forecasts and audits: ladders, risk surfaces and calibration."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.basic import _rule, _tooltips, drawn, lines
from morpho_utils.charts.labels import row_height, wrapped
from morpho_utils.charts.maps import axes, thinned
from morpho_utils.charts.theme import GREY, HEIGHT, INK, PALE, RISK, WIDTH, colour


def ladder(table: pd.DataFrame, *, title: str) -> Any:
    """Draw each `step`'s score and interval, with a tick at `chance` and a panel per `cohort`."""
    data = drawn(table, "cohort", "step", "protocol", "value", "low", "high", "people", "chance")
    steps, cohorts = (data[name].drop_duplicates().tolist() for name in ("step", "cohort"))
    floor = np.floor(10 * data[["low", "chance"]].min(axis=None)) / 10
    x = alt.X("low:Q", title=title, scale=alt.Scale(domain=[floor, 1]), axis=alt.Axis(tickCount=5))
    base = alt.Chart().encode(y=alt.Y("order:O", axis=None), tooltip=_tooltips(data))
    marks = base.encode(color=colour(data, "protocol", ""))
    width, signal = (WIDTH // 2, "child_width") if len(cohorts) > 1 else (WIDTH, "width")
    layers = alt.layer(
        marks.mark_rule(strokeWidth=2.5, yOffset=8).encode(x=x, x2="high"),
        base.mark_tick(color=INK, size=15, thickness=1.5, yOffset=8).encode(x="chance:Q"),
        marks.mark_circle(size=90, opacity=1, yOffset=8).encode(x="value:Q"),
        base.mark_text(**wrapped("step", signal)).encode(x=alt.value(0)),
        base.mark_text(align="right", dy=-8, fontWeight="bold").encode(
            x=alt.value("width"), text=alt.Text("value:Q", format=".2f")
        ),
        data=data.assign(order=data["step"].map(steps.index)),
    ).properties(width=width, height=row_height(data["step"]) * len(steps))
    facet = alt.Facet(field="cohort", type="nominal", title=None, sort=cohorts)
    return layers.facet(facet, columns=2) if len(cohorts) > 1 else layers


def risk_surface(grid: pd.DataFrame, backdrop: pd.DataFrame | None = None) -> alt.LayerChart:
    """Draw `risk` over a grid of `x`, `y` and `age`, with a switch for age and scans on top."""
    dx, dy = (np.diff(np.unique(grid[name]))[0] / 2 for name in "xy")
    x, y, ages = grid["x"], grid["y"], np.unique(grid["age"]).tolist()
    # Cells overlap their neighbours, so that no seam shows.
    data = drawn(grid, "age", "risk").assign(x=x - dx, x2=x + 2 * dx, y=y - dy, y2=y + 2 * dy)
    age = alt.param(
        name="age_shown",
        value=ages[len(ages) // 2],
        bind=alt.binding_radio(options=ages, name="Age "),
    )
    top = float(min(np.ceil(10 * grid["risk"].max()) / 10, 1))
    shades = alt.Scale(domain=[0, top / 2, top], range=RISK, interpolate="lab")
    frame = axes(grid)
    for name, half in (("x", dx), ("y", dy)):
        frame[name]["scale"]["domain"] = [grid[name].min() - half, grid[name].max() + half]
    cells = (
        alt.Chart(data)
        .mark_rect(clip=True)
        .encode(
            **frame,
            x2="x2",
            y2="y2",
            color=alt.Color("risk:Q", title="Risk", scale=shades).legend(format="%"),
            tooltip=[alt.Tooltip("risk:Q", format=".0%")],
        )
        .transform_filter(alt.datum.age == age)
        .add_params(age)
    )
    size = {
        "width": WIDTH,
        "height": HEIGHT,
        "title": alt.Title(alt.expr(f"'At age ' + {age.name}")),
    }
    if backdrop is None:
        described = (
            "Risk across the map, at an average velocity. Far from the centre it is a guess."
        )
        return alt.layer(cells).properties(**size, description=described)
    scans = alt.Chart(thinned(drawn(backdrop, "x", "y"), 1200))
    dots = scans.mark_circle(size=8, color=INK, opacity=0.35).encode(x="x:Q", y="y:Q")
    return alt.layer(cells, dots).properties(**size)


def survival(curves: pd.DataFrame, *, coarse: bool = False) -> alt.LayerChart:
    """Draw Kaplan-Meier curves by `group`. `coarse` ones are known only at their dots."""
    chart = lines(
        curves.rename(columns={"group": "forecast_risk"}),
        "years",
        "share",
        by="forecast_risk",
        x_title="Years after the landmark",
        y_title="Share not yet diagnosed",
        step=not coarse,
        points=coarse,
    )
    described = (
        "Kaplan-Meier estimates for each third of the forecasts, with 95% intervals. Dots lie five "
        "diagnoses or more apart, and a curve ends at its last dot."
    )
    return chart.properties(description=described) if coarse else chart


def calibration(table: pd.DataFrame) -> alt.FacetChart:
    """Draw the `observed` share against the `forecast`, in a panel for each `model`."""
    data = drawn(table, "model", "forecast", "observed", "low", "high", "people")
    top = float(min(np.ceil(10 * data[["forecast", "high"]].max(axis=None)) / 10, 1))
    scale, axis = alt.Scale(domain=[0, top]), alt.Axis(format="%", tickCount=4)
    base = alt.Chart().encode(
        x=alt.X("forecast:Q", title="Forecast risk", scale=scale, axis=axis),
        tooltip=_tooltips(data),
    )
    observed = alt.Y("observed:Q", title="Observed share", scale=scale, axis=axis)
    facet = alt.Facet(
        field="model", type="nominal", title=None, sort=data["model"].unique().tolist()
    )
    return (
        alt.layer(
            base.mark_rule(color=GREY).encode(y="low:Q", y2="high"),
            base.mark_line(point=True).encode(y=observed),
            _rule(x=0, y=0, x2=top, y2=top).mark_rule(color=PALE, strokeDash=[4, 4]),
            data=data,
        )
        .properties(width=250, height=210)
        .facet(facet, columns=2)
    )


def settings(table: pd.DataFrame) -> alt.LayerChart:
    """Draw the AUC and interval of each `model`, in a group under the name of each `setting`."""
    data = drawn(table, "setting", "model", "value", "low", "high", "people")
    group, within = (pd.factorize(data[name])[0] for name in ("setting", "model"))
    rows = within.max() + 3
    data = data.assign(line=1.0 + rows * group + within + 1, heading=0.7 + rows * group)
    low, high = data["low"].min(), data["high"].max()
    margin = 0.1 * (high - low)  # room for the numbers
    across = alt.Scale(domain=[low - margin / 2, high + margin], nice=False)
    down = alt.Scale(domain=[rows * (group.max() + 1), 0], nice=False)
    base = alt.Chart(data).encode(
        y=alt.Y("line:Q", axis=None, scale=down), tooltip=_tooltips(table)
    )
    marks = base.encode(color=colour(data, "model", ""))
    x = alt.X("low:Q", title="AUC", scale=across, axis=alt.Axis(tickCount=7))
    return alt.layer(
        marks.mark_rule(strokeWidth=2.5).encode(x=x, x2="high"),
        marks.mark_circle(size=80, opacity=1).encode(x="value:Q"),
        base.mark_text(align="right").encode(
            x=alt.value("width"), text=alt.Text("value:Q", format=".2f")
        ),
        alt.Chart(data.drop_duplicates("setting"))
        .mark_text(align="left", dx=3, fontWeight="bold")
        .encode(x=alt.value(0), y="heading:Q", text="setting:N"),
    ).properties(width=WIDTH, height=14 * int(rows * (group.max() + 1)))
