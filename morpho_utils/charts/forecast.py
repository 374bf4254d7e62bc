"""Charts of forecasts: risk surfaces, survival curves and calibration."""

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.basic import lines
from morpho_utils.charts.geometry import thinned
from morpho_utils.charts.maps import axes
from morpho_utils.charts.parts import drawn, guide, in_panels, tooltips
from morpho_utils.charts.theme import GREY, HEIGHT, INK, RISK, WIDTH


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
    heading = alt.Title(alt.expr(f"'At age ' + {age.name}"))
    chart = alt.layer(cells).properties(width=WIDTH, height=HEIGHT, title=heading)
    if backdrop is None:
        about = "Risk across the map, at an average velocity. Far from the centre it is a guess."
        return chart.properties(description=about)
    scans = alt.Chart(thinned(drawn(backdrop, "x", "y"), 1200))
    return chart + scans.mark_circle(size=8, color=INK, opacity=0.35).encode(x="x:Q", y="y:Q")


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
        tooltip=tooltips(data),
    )
    observed = alt.Y("observed:Q", title="Observed share", scale=scale, axis=axis)
    chart = alt.layer(
        base.mark_rule(color=GREY).encode(y="low:Q", y2="high"),
        base.mark_line(point=True).encode(y=observed),
        guide(x=0, y=0, x2=top, y2=top),
        data=data,
    )
    return in_panels(chart, "model", (250, 210))
