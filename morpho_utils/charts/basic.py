"""Charts of summaries: lines, bars, histograms and grids."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.labels import region_name
from morpho_utils.charts.parts import colour, drawn, guide, in_panels, tooltips
from morpho_utils.charts.theme import INK, PALE, SLATE, SMALLEST, WIDTH, separate, title_of


def round_extent(values: Any) -> tuple[float, float]:
    """Give round limits that hold the values, and so give away nobody's own."""
    low, high = float(np.min(values)), float(np.max(values))
    step = 10 ** np.floor(np.log10((high - low) / 4 or 1))
    return float(step * np.floor(low / step)), float(step * (np.floor(high / step) + 1))


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    *,
    by: str,
    x_title: str | None = None,
    y_title: str | None = None,
    points: bool = False,
    step: bool = False,
    x_mark: float | None = None,
    y_mark: float | None = None,
) -> alt.LayerChart:
    """Draw `y` against `x`, a line for each value of `by`, with a band from `low` to `high`.

    `x_mark` and `y_mark` add dashed guides.
    """
    data = drawn(table, x, y, by, "low", "high", "people")
    whole = pd.api.types.is_integer_dtype(data[x])
    base = alt.Chart(data).encode(
        alt.X(f"{x}:Q", title=x_title or title_of(x))
        .scale(zero=False, nice=False)
        .axis(tickCount=8, tickMinStep=1 if whole else alt.Undefined),
        colour(data, by),
    )
    curve: Any = "step-after" if step else "linear"
    y_axis = alt.Y(f"{y}:Q", title=y_title or title_of(y), scale=alt.Scale(zero=False))
    layers = [
        base.mark_line(point=points, interpolate=curve).encode(y=y_axis, tooltip=tooltips(data))
    ]
    if "low" in data:
        band = base.mark_area(opacity=0.15, interpolate=curve).encode(y="low:Q", y2="high")
        layers.insert(0, band)
    layers += [guide(**{c: at}) for c, at in (("x", x_mark), ("y", y_mark)) if at is not None]
    return alt.layer(*layers).properties(width=WIDTH, height=300)


def roc(table: pd.DataFrame, *, by: str, panel: str | None = None) -> Any:
    """Draw ROC curves from `false_positive_rate` and `sensitivity`, in panels if asked."""
    data = drawn(table, "false_positive_rate", "sensitivity", by, panel)
    if panel and pd.api.types.is_integer_dtype(data[panel]):
        data = data.assign(**{panel: f"{panel} = " + data[panel].astype(str)})
    unit, axis = alt.Scale(domain=[0, 1]), alt.Axis(tickCount=4)
    base = alt.Chart().encode(
        x=alt.X("false_positive_rate:Q", title="False-positive rate", scale=unit, axis=axis)
    )
    chance = base.mark_line(color=PALE, strokeDash=[4, 4]).encode(y="false_positive_rate:Q")
    curves = base.mark_line().encode(
        y=alt.Y("sensitivity:Q", title="Sensitivity", scale=unit, axis=axis), color=colour(data, by)
    )
    chart = alt.layer(chance, curves, data=data)
    if panel is None:
        return chart.properties(width=360, height=340)
    side = 270 if data[panel].nunique() <= 2 else 175
    return in_panels(chart, panel, (side, side - 10), columns=3)


def losses(curves: pd.DataFrame) -> alt.Chart:
    """Draw a network's `error` by `step`, for each choice of `layers` and kind of `rows`."""
    return (
        alt.Chart(curves, width=WIDTH, height=280)
        .mark_line()
        .encode(
            x=alt.X("step:Q", title="Training step").axis(tickCount=6),
            y=alt.Y("error:Q", title="Mean squared error").scale(zero=False),
            color=alt.Color("layers:N", title="Hidden units", sort=None),
            strokeDash=alt.StrokeDash("rows:N", title="Rows"),
        )
    )


def agreement(table: pd.DataFrame, x: str, *, label: str, by: str, titles: list[str]) -> Any:
    """Draw each row's `value`, from `low` to `high`, against `x`, with the line of equality."""
    data = drawn(table, label, x, "value", "low", "high", by)
    unit = alt.Scale(domain=[0, 1])
    base = alt.Chart(data).encode(
        x=alt.X(f"{x}:Q", title=titles[0], scale=unit),
        color=colour(data, by),
        tooltip=tooltips(data),
    )
    return alt.layer(
        guide(x=0, y=0, x2=1, y2=1),
        base.mark_rule().encode(y="low:Q", y2="high"),
        base.mark_circle(size=60, opacity=0.9).encode(
            y=alt.Y("value:Q", title=titles[1], scale=unit)
        ),
    ).properties(width=400, height=400)


def bars(
    table: pd.DataFrame, label: str, value: str, *, title: str, by: str | None = None
) -> alt.Chart:
    """Draw one horizontal bar per row, in the table's order."""
    data = drawn(table, label, value, by)
    data = data.assign(**{label: data[label].astype(str).map(region_name)})
    return (
        alt.Chart(data)
        .mark_bar(color=SLATE)
        .encode(
            y=alt.Y(field=label, type="nominal", sort=None, title=None).axis(
                labelLimit=240, labelOverlap=False
            ),
            x=alt.X(f"{value}:Q", title=title).axis(tickCount=4),
            tooltip=tooltips(data),
            **({"color": colour(data, by)} if by else {}),
        )
        .properties(width=420, height=20 * data[label].nunique())
    )


def _merged_bins(place: np.ndarray, who: np.ndarray) -> list[tuple[int, int]]:
    """Join neighbouring bins until each run, from its first bin to its last, has enough people."""
    runs: list[tuple[int, int]] = []
    start = place.min()
    for end in np.unique(place):
        start = start if ((place >= start) & (place < end)).any() else end
        if len(set(who[(place >= start) & (place <= end)])) >= SMALLEST:
            runs.append((start, end))
            start = end + 1
    if start <= place.max():
        runs.append((runs.pop()[0] if runs else start, place.max()))
    return runs


def histogram(
    table: pd.DataFrame, x: str, *, by: str, title: str | None = None, n_bins: int = 24
) -> alt.Chart:
    """Overlay the distribution of `x` in each group. The chart carries counts, not rows.

    Thin bins are merged into wider and lower ones, so that area is still the share of the group.
    """
    values = table[x].dropna()
    edges = np.linspace(*round_extent(values.quantile([0.005, 0.995])), n_bins + 1)
    bins = []
    for name, rows in table.dropna(subset=x).groupby(by, observed=True, sort=False):
        place = np.digitize(rows[x], edges[1:-1])
        who = rows["subject"].to_numpy() if "subject" in rows else np.arange(len(rows))
        for first, last in _merged_bins(place, who):
            inside = (place >= first) & (place <= last)
            height = round(inside.mean() / (last - first + 1), 3)
            bins.append((name, edges[first], edges[last + 1], len(set(who[inside])), height))
    data = pd.DataFrame(bins, columns=[by, "start", "end", "people", "height"])
    return (
        alt.Chart(data)
        .mark_rect(opacity=0.55)
        .encode(
            x=alt.X("start:Q", title=title or title_of(x))
            .scale(zero=False, nice=False)
            .axis(tickCount=8),
            x2="end",
            y=alt.Y("height:Q", title="Share of the group, per bin").axis(format="%", tickCount=5),
            y2=alt.datum(0),
            color=colour(data, by),
        )
        .properties(width=WIDTH, height=220)
    )


def heatmap(
    table: pd.DataFrame, x: str, y: str, value: str, *, number_format: str = ".2f"
) -> alt.LayerChart:
    """Draw a grid of numbers, darker where they are larger."""
    data = drawn(table, x, y, value, "people", "visits")
    cell, longest = f"width / {data[x].nunique()}", data[x].astype(str).str.len().max()
    upright = f"{cell} < {6 * longest + 4}"
    base = alt.Chart(data).encode(
        x=alt.X(field=x, type="ordinal", sort=data[x].unique().tolist(), title=title_of(x)).axis(
            labelAngle=alt.expr(f"{upright} ? 270 : 0"),
            labelAlign=alt.expr(f"{upright} ? 'right' : 'center'"),
            labelBaseline=alt.expr(f"{upright} ? 'middle' : 'top'"),
            labelOverlap=False,
        ),
        y=alt.Y(field=y, type="ordinal", sort=data[y].unique().tolist(), title=title_of(y)),
        tooltip=tooltips(data),
    )
    shades = alt.Scale(range=["#f5faf8", "#6fc2b0"], zero=False)
    cells = base.mark_rect(stroke="white").encode(
        color=alt.Color(f"{value}:Q", scale=shades, legend=None)
    )
    numbers = base.mark_text(color=INK, fontSize=alt.expr(f"{cell} < 36 ? 10 : 12")).encode(
        text=alt.Text(f"{value}:Q", format=number_format)
    )
    width = min(WIDTH - 60, 70 * data[x].nunique())
    return separate((cells + numbers).properties(width=width, height=30 * data[y].nunique()))
