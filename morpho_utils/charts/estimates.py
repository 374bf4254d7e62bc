"""Estimates in rows. Every table here has a `value` between `low` and `high`."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.labels import region_name
from morpho_utils.charts.parts import colour, drawn, guide, in_panels, tooltips
from morpho_utils.charts.theme import GREY, INK, SLATE, WIDTH, separate

LETTER, LINE = 6, 13  # a label's letters and lines, in pixels


def _wrapped(field: str, width: str) -> dict:
    """Give a text mark the options that break a row's label into lines, above its interval.

    `width` names Vega's signal for the plot's width, which is `child_width` in a facet.
    """
    line = f"regexp('(.{{1,' + floor(({width} - 40) / {LETTER}) + '}})( |$)', 'g')"
    lines = f"split(trim(replace('' + datum[{field!r}], {line}, '$1\\n')), '\\n')"
    return {
        "text": alt.expr(lines),
        "dy": alt.expr(f"{LINE - 8} - {LINE} * length({lines})"),
        "lineHeight": LINE,
        "align": "left",
        "dx": 4,
    }


def _row_height(labels: pd.Series) -> int:
    """Give rows room for as many lines as their labels take on a phone."""
    return 40 + LINE * (max((len(str(label)) for label in labels), default=0) // 42)


def _rows(
    data: pd.DataFrame, label: str, x: alt.X, by: str | None, signal: str = "width"
) -> list[alt.Chart]:
    """Draw each row's interval at its `order`, with its label and its value above it."""
    base = alt.Chart().encode(alt.Y("order:O", axis=None), tooltip=tooltips(data))
    marks = base.encode(colour(data, by, "") if by else alt.ColorValue(SLATE))
    names, above = base.encode(alt.XValue(0)), _wrapped(label, signal)
    return [
        names.mark_rule(color="#e4e7eb", yOffset=8).encode(alt.X2Value("width")),
        marks.mark_rule(strokeWidth=2.5, yOffset=8).encode(x, alt.X2("high")),
        marks.mark_circle(size=90, opacity=1, yOffset=8).encode(alt.X("value:Q")),
        names.mark_text(**above, stroke="white", strokeWidth=5),  # a halo against the guides
        names.mark_text(**above),
        base.mark_text(align="right", dy=-8, fontWeight="bold").encode(
            alt.XValue("width"), alt.Text("value:Q", format=".2f")
        ),
    ]


def intervals(
    table: pd.DataFrame,
    *,
    label: str = "model",
    title: str = "AUC",
    reference: float | None = 0.5,
    by: str | None = None,
    domain: tuple[float, float] | None = None,
) -> alt.LayerChart:
    """Draw each row's `value` between `low` and `high`, in order, under its label.

    `by` names a column to colour by; the dashed line is at `reference`.
    """
    data = drawn(table, label, "value", "low", "high", "people", by)
    x = alt.X("low:Q", title=title).axis(tickCount=5)
    x = x.scale(domain=list(domain), clamp=True) if domain else x.scale(zero=False)
    guides = [] if reference is None else [guide(x=reference)]
    return alt.layer(
        *guides, *_rows(data, label, x, by), data=data.assign(order=np.arange(len(data)))
    ).properties(width=WIDTH, height=_row_height(data[label]) * len(data))


def ladder(table: pd.DataFrame, *, title: str) -> Any:
    """Draw each `step`'s score and interval, with a tick at `chance` and a panel per `cohort`."""
    data = drawn(table, "cohort", "step", "protocol", "value", "low", "high", "people", "chance")
    order, steps = pd.factorize(data["step"])
    floor = np.floor(10 * data[["low", "chance"]].min(axis=None)) / 10
    x = alt.X("low:Q", title=title).scale(domain=[floor, 1]).axis(tickCount=5)
    several, height = data["cohort"].nunique() > 1, _row_height(data["step"]) * len(steps)
    rule, *rest = _rows(data, "step", x, "protocol", "child_width" if several else "width")
    chance = alt.Chart().mark_tick(color=INK, size=15, thickness=1.5, yOffset=8)
    chance = chance.encode(x="chance:Q", y=rule.encoding.y)
    chart = alt.layer(rule, chance, *rest, data=data.assign(order=order))
    if several:
        return in_panels(chart, "cohort", (WIDTH // 2, height))
    return chart.properties(width=WIDTH, height=height)


def effect_sizes(table: pd.DataFrame) -> alt.LayerChart:
    """Draw each `feature`'s effect size and interval, in grey where it is not `found`."""
    labels = table["found"].map({True: "A finding", False: "Could be chance"})
    rows = table.assign(found=labels, feature=table["feature"].map(region_name))
    low, high = min(rows["low"].min(), 0), max(rows["high"].max(), 0)
    domain = round(low - 0.1, 1), round(high + 0.1 + (high - low) / 6, 1)  # room for the numbers
    return intervals(
        rows, label="feature", title="Effect size (SDs)", reference=0, by="found", domain=domain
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
    base = alt.Chart(data).encode(y=alt.Y("line:Q", axis=None, scale=down), tooltip=tooltips(table))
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
    usual = alt.Chart(alt.InlineData(values=[{"low": band[0], "high": band[1], "at": expected}]))
    layers = [
        base.mark_rule(color=SLATE, strokeWidth=2).encode(
            x.axis(format=number, tickCount=5, tickMinStep=0.01 if percent else 0.1), x2="high"
        ),
        usual.mark_rect(color=GREY, opacity=0.15).encode(x="low:Q", x2="high"),
        usual.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x="at:Q"),
        base.mark_circle(color=SLATE, size=60, opacity=1).encode(x="value:Q"),
    ]
    step = 28 if len(data) <= 12 else 16
    return separate(
        alt.layer(*layers).properties(width=WIDTH - 110, height=step * max(len(data), 2))
    )
