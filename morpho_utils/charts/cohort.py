"""Charts of a cohort's design: who was seen when, and what was not measured."""

import altair as alt
import pandas as pd

from morpho_utils.charts.basic import drawn
from morpho_utils.charts.theme import PALE, WIDTH, colour, separate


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


def gaps(table: pd.DataFrame, *, max_rows: int = 60) -> alt.Chart:
    """Draw the share `missing` of each `measurement` by `diagnosis`, the emptiest at the top."""
    order = table.groupby("measurement")["missing"].mean().nlargest(max_rows).index.tolist()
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
