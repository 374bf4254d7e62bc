"""Growth charts, and checks of the z-scores that come from them."""

import altair as alt
import pandas as pd

from morpho_utils.charts.basic import drawn
from morpho_utils.charts.theme import GREY, INK, WIDTH, colour, separate

MOST_DOTS = 1500


def centile_curves(
    curves: pd.DataFrame, people: pd.DataFrame | None = None, *, title: str
) -> alt.LayerChart:
    """Draw `value` against `age` for each `centile`, over `people` coloured by `group`."""
    x = alt.X("age:Q", title="Age (years)").scale(zero=False, nice=False, padding=24)
    x = x.axis(tickCount=7)
    y = alt.Y("value:Q", title=title).scale(zero=False).axis(tickCount=6)
    data = drawn(curves, "age", "centile", "value", "people")
    median = alt.datum.centile == "50"
    lines = alt.Chart(data).mark_line(color=INK)
    width = alt.condition(median, alt.value(2.2), alt.value(0.9))
    ends = alt.Chart(data[data["age"] == data["age"].max()]).encode(x, y, text="centile:N")
    beside = {"align": "left", "dx": 3, "fontSize": 11}
    layers = [
        lines.encode(x, y, detail="centile:N", strokeWidth=width),
        ends.mark_text(**beside, stroke="white", strokeWidth=3),
        ends.mark_text(**beside),
    ]
    if people is not None:
        dots = drawn(people, "age", "value", "group")
        dots = dots.sample(min(len(dots), MOST_DOTS), random_state=0)
        shades = colour(dots, "group", "")
        if dots["group"].nunique() == 1:
            shades = shades.legend(None)
        marks = alt.Chart(dots).mark_circle(size=16 if len(dots) > 600 else 28, opacity=0.55)
        layers.insert(0, marks.encode(x, y, color=shades))
    chart = alt.layer(*layers).properties(width=WIDTH, height=300)
    if people is None:
        return chart.properties(description="Healthy centiles, for average covariates and site.")
    return chart


def checks(
    table: pd.DataFrame,
    *,
    title: str,
    expected: float,
    band: tuple[float, float],
    percent: bool = False,
) -> alt.LayerChart:
    """Draw each `group`'s `value` and interval, over a `band` around what is `expected`."""
    data = drawn(table.dropna(subset="value"), "group", "value", "low", "high", "people")
    number = ".0%" if percent else ".1f"
    y = alt.Y("group:N", sort=data["group"].tolist(), title=None).axis(labelOverlap=False)
    base = alt.Chart(data).encode(
        y=y, tooltip=["group:N", alt.Tooltip("value:Q", format=".3f"), "people:Q"]
    )
    x = alt.X("low:Q", title=title).scale(zero=percent, padding=0 if percent else 10)
    guide = alt.Chart(alt.InlineData(values=[{"low": band[0], "high": band[1], "at": expected}]))
    layers = [
        base.mark_rule(strokeWidth=2).encode(
            x.axis(format=number, tickCount=5, tickMinStep=0.01 if percent else 0.1), x2="high"
        ),
        guide.mark_rect(color=GREY, opacity=0.15).encode(x="low:Q", x2="high"),
        guide.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x="at:Q"),
        base.mark_circle(size=60, opacity=1).encode(x="value:Q"),
    ]
    step = 28 if len(data) <= 12 else 16
    return separate(
        alt.layer(*layers).properties(width=WIDTH - 110, height=step * max(len(data), 2))
    )
