"""A cohort's visits and measurements: who was seen when, gaps, growth charts and slopes."""

import altair as alt
import pandas as pd

from morpho_utils.charts.geometry import thinned
from morpho_utils.charts.labels import region_name
from morpho_utils.charts.parts import colour, drawn
from morpho_utils.charts.theme import INK, PALE, WIDTH, separate

MOST_DOTS, MOST_PEOPLE, MOST_GAPS = 1500, 150, 60


def timeline(visits: pd.DataFrame) -> alt.LayerChart:
    """Draw a line for each `person`, with a dot at each visit's `years` in its `diagnosis`."""
    data = drawn(visits, "person", "years", "diagnosis")
    base = alt.Chart(data).encode(
        x=alt.X("years:Q", title="Years since the first visit").axis(tickCount=8),
        y=alt.Y("person:O", title="People").axis(
            labelExpr="''", domain=False, tickSize=0, titlePadding=12
        ),
    )
    spans = base.mark_line(color=PALE, strokeWidth=1).encode(detail="person:O")
    dots = base.mark_circle(size=30, opacity=1).encode(
        color=colour(data, "diagnosis", "Diagnosis at the visit").legend(columns=4),
        tooltip=[alt.Tooltip("years:Q", format=".1f"), "diagnosis:N"],
    )
    return (spans + dots).properties(width=WIDTH, height=max(60, 6 * data["person"].nunique()))


def gaps(table: pd.DataFrame) -> alt.Chart:
    """Draw the share `missing` of each `measurement` by `diagnosis`, the emptiest at the top."""
    order = table.groupby("measurement")["missing"].mean().nlargest(MOST_GAPS).index.tolist()
    data = drawn(table, "measurement", "diagnosis", "missing", "people")
    data = data[data["measurement"].isin(order)]
    share = alt.X("missing:Q", title="Share of values missing", scale=alt.Scale(domain=[0, 1]))
    return separate(
        alt.Chart(data)
        .mark_circle(size=60, opacity=0.85)
        .encode(
            x=share.axis(format="%", tickCount=5),
            y=alt.Y("measurement:N", sort=order, title=None).axis(grid=True, labelOverlap=False),
            color=colour(data, "diagnosis", "Diagnosis at the visit"),
            tooltip=["measurement:N", "diagnosis:N", alt.Tooltip("missing:Q", format=".0%")],
        )
        .properties(width=WIDTH - 150, height=15 * max(len(order), 4))
    )


def centile_curves(
    curves: pd.DataFrame, people: pd.DataFrame | None = None, *, title: str
) -> alt.LayerChart:
    """Draw `value` against `age` for each `centile`, over `people` coloured by `group`."""
    x = alt.X("age:Q", title="Age (years)").scale(zero=False, nice=False, padding=24)
    x = x.axis(tickCount=7)
    y = alt.Y("value:Q", title=region_name(title)).scale(zero=False).axis(tickCount=6)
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
        dots = thinned(drawn(people, "age", "value", "group"), MOST_DOTS)
        shades = colour(dots, "group", "")
        if dots["group"].nunique() == 1:
            shades = shades.legend(None)
        marks = alt.Chart(dots).mark_circle(size=16 if len(dots) > 600 else 28, opacity=0.55)
        layers.insert(0, marks.encode(x, y, color=shades))
    chart = alt.layer(*layers).properties(width=WIDTH, height=300)
    if people is None:
        return chart.properties(description="Healthy centiles, for average covariates and site.")
    return chart


def spaghetti(
    lines: pd.DataFrame, visits: pd.DataFrame | None = None, *, title: str
) -> alt.LayerChart:
    """Draw each `group`'s line of `value` against `years`, over a sample of people's own."""
    data = drawn(lines, "group", "years", "value", "people")
    x = alt.X("years:Q", title="Years since the first usable visit").axis(tickCount=7)
    y = alt.Y("value:Q", title=region_name(title)).scale(zero=False).axis(tickCount=6)
    shades, means = colour(data, "group", ""), alt.Chart(data)
    layers = [
        means.mark_line(strokeWidth=7, color="white").encode(x, y, detail="group:N"),
        means.mark_line(strokeWidth=3.5).encode(x, y, color=shades),
    ]
    if visits is None:
        about = "Each group's fitted line, at average covariates."
        return alt.layer(*layers).properties(width=WIDTH, height=320, description=about)
    people = visits[visits["subject"].duplicated()].drop_duplicates("subject")
    people = people.sample(frac=1, random_state=0).groupby("group", observed=True)
    rows = visits[visits["subject"].isin(people.head(MOST_PEOPLE // people.ngroups)["subject"])]
    rows = drawn(rows, "group", "years", "value").assign(person=pd.factorize(rows["subject"])[0])
    thin = alt.Chart(rows).mark_line(strokeWidth=1, opacity=0.3)
    layers.insert(0, thin.encode(x, y, color=shades, detail="person:N"))
    return alt.layer(*layers).properties(width=WIDTH, height=320)
