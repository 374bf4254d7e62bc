"""The pieces that many charts share: their columns, colours, guides and panels."""

from typing import Any

import altair as alt
import pandas as pd

from morpho_utils.charts.theme import FIXED, GREY, RISK, stage_colours, title_of


def drawn(table: pd.DataFrame, *columns: str | None) -> pd.DataFrame:
    """Keep only these columns, where present: a chart's data are published with it."""
    return table[[name for name in dict.fromkeys([*columns, "fewest"]) if name in table]]


def colour(table: pd.DataFrame, column: str, title: str | None = None) -> alt.Color:
    """Colour by a column: fixed colours for diagnoses and outcomes, blue to red for risks."""
    title = title_of(column) if title is None else title
    if pd.api.types.is_float_dtype(table[column]):
        scale = alt.Scale(scheme="viridis", zero=False)
        if column in ("risk", "probability"):
            scale = alt.Scale(domain=[0, 0.5, 1], range=RISK, interpolate="lab")
        return alt.Color(field=column, type="quantitative", scale=scale, title=title)
    seen = table[column].dropna().drop_duplicates()
    values = (seen.sort_values() if pd.api.types.is_integer_dtype(seen) else seen).tolist()
    kind = table[column].dtype
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        shades = stage_colours(list(kind.categories))
        values = [name for name in shades if name in values]
        scale = alt.Scale(domain=values, range=[shades[name] for name in values])
    elif set(values) <= set(FIXED):
        values = [name for name in FIXED if name in values]
        scale = alt.Scale(domain=values, range=[FIXED[name] for name in values])
    else:
        scale = alt.Scale(domain=values)
    lengths = [len(str(value)) + 4 for value in values]  # a phone fits about 44 characters a row
    legend = alt.Legend(columns=len(values) if sum(lengths) <= 44 else max(1, 44 // max(lengths)))
    return alt.Color(field=column, type="nominal", scale=scale, title=title, legend=legend)


def tooltips(table: pd.DataFrame) -> list[alt.Tooltip]:
    """Show every column under the pointer."""
    return [
        alt.Tooltip(field=name, type="quantitative", format=",.3~f")
        if pd.api.types.is_numeric_dtype(table[name])
        else alt.Tooltip(field=name, type="nominal")
        for name in table.columns.drop("fewest", errors="ignore")
    ]


def guide(**position: float) -> alt.Chart:
    """Draw a dashed line at `x` or `y`, or from there to `x2` and `y2`."""
    rule = alt.Chart(alt.InlineData(values=[{}])).mark_rule(color=GREY, strokeDash=[4, 4])
    return rule.encode(**{channel: alt.datum(value) for channel, value in position.items()})


def in_panels(chart: Any, panel: str, size: tuple[int, int], columns: int = 2) -> alt.FacetChart:
    """Repeat a chart for each value of the column `panel`, in the order in which they come."""
    facet = alt.Facet(f"{panel}:N", title=None, sort=chart.data[panel].unique().tolist())
    return chart.properties(width=size[0], height=size[1]).facet(facet, columns=columns)
