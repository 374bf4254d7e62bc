"""Differences between groups, and their change over time."""

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.basic import drawn, intervals
from morpho_utils.charts.brain import brain, by_region
from morpho_utils.charts.theme import WIDTH, colour

MOST_PEOPLE = 150


def spaghetti(
    lines: pd.DataFrame, visits: pd.DataFrame | None = None, *, title: str
) -> alt.LayerChart:
    """Draw each `group`'s line of `value` against `years`, over a sample of people's own."""
    data = drawn(lines, "group", "years", "value", "people")
    x = alt.X("years:Q", title="Years since the first usable visit").axis(tickCount=7)
    y = alt.Y("value:Q", title=title).scale(zero=False).axis(tickCount=6)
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


def effect_sizes(table: pd.DataFrame) -> alt.LayerChart:
    """Draw each `feature`'s effect size and interval, in grey where it is not `found`."""
    labels = table["found"].map({True: "A finding", False: "Could be chance"})
    rows = table.assign(found=labels)
    low, high = min(rows["low"].min(), 0), max(rows["high"].max(), 0)
    domain = round(low - 0.1, 1), round(high + 0.1 + (high - low) / 6, 1)  # room for the numbers
    return intervals(
        rows, label="feature", title="Effect size (SDs)", reference=0, by="found", domain=domain
    )


def colour_limit(values: pd.Series) -> float:
    """Give a round end for a brain's colour scale, so that the legend covers every region."""
    largest = np.nan_to_num(by_region(values).abs().max())
    return float(next((end for end in (0.4, 1, 2) if largest <= end), 4))


def effect_brains(table: pd.DataFrame) -> dict[str, alt.HConcatChart]:
    """Draw, for each cortical measure, every region's `value` beside those that are `found`."""
    drawings = {}
    for kind, rows in table.set_index("feature").groupby(lambda name: name.rpartition("_")[2]):
        if len(by_region(rows["value"])) < 4:
            continue
        limit = colour_limit(rows["value"])
        panels = {"Every region": rows, "Findings only": rows[rows["found"]]}
        if rows["found"].all():
            panels = {"Every region is a finding": rows}
        drawings[kind] = alt.hconcat(
            *(
                brain(shown["value"], title="Effect size (SDs)", limit=limit).properties(
                    title=title, width=280, height=195
                )
                for title, shown in panels.items()
                if len(by_region(shown["value"]))
            )
        )
    return drawings
