"""Charts of points on a map. Every table here has the coordinates `x` and `y`."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import extent, thinned
from morpho_utils.charts.parts import colour, drawn, in_panels
from morpho_utils.charts.theme import HEIGHT, PALE, PALETTE, SMALLEST, WIDTH, separate, title_of

MAX_POINTS = 6500
GRID = 24
PANEL = (WIDTH // 2, 230)
UNIT = pd.DataFrame({"x": [0, 1], "y": [0, 1]})


def points(embedding: np.ndarray, rows: pd.DataFrame | None = None, **columns: Any) -> pd.DataFrame:
    """Put an embedding's first two columns beside `rows` as `x` and `y`, with any more columns."""
    table = pd.DataFrame(index=range(len(embedding))) if rows is None else rows.copy()
    return table.assign(x=embedding[:, 0], y=embedding[:, 1], **columns).reset_index(drop=True)


def stacked(layouts: Mapping[Any, np.ndarray], rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Stack several embeddings of the same rows, with their keys in the column `name`."""
    return pd.concat(points(layout, rows, **{name: key}) for key, layout in layouts.items())


def axes(table: pd.DataFrame, *, titled: bool = True) -> dict[str, Any]:
    """Encode `x` and `y` over the table's extent. A map has no units, so there are no ticks."""
    return {
        name: channel(f"{name}:Q", title=title_of(name) if titled else None)
        .scale(domain=extent(table[name]), nice=False, zero=False)
        .axis(grid=False, labels=False, ticks=False)
        for name, channel in (("x", alt.X), ("y", alt.Y))
    }


def _dots(data: pd.DataFrame, n_shown: int, area: float = WIDTH * HEIGHT) -> alt.Chart:
    size = float(np.clip(0.4 * area / max(n_shown, 1), 7, 55))
    return alt.Chart(data).mark_circle(size=size, opacity=0.7)


def scatter(table: pd.DataFrame, by: str | None = None, *, title: str | None = None) -> alt.Chart:
    """Draw a map, coloured by a column, or pale as a backdrop where none is named."""
    data = thinned(drawn(table, "x", "y", by), MAX_POINTS if by else 2500)
    return (
        _dots(data, len(data))
        .encode(**axes(table), color=colour(table, by, title) if by else alt.value(PALE))
        .properties(width=WIDTH, height=HEIGHT)
    )


def over(backdrop: pd.DataFrame, table: pd.DataFrame, by: str) -> alt.LayerChart:
    """Draw people, coloured by a column, over a pale map."""
    frame = axes(pd.concat([backdrop[["x", "y"]], table[["x", "y"]]]))
    return scatter(backdrop).encode(**frame) + scatter(table, by).encode(**frame)


def in_unit_squares(table: pd.DataFrame, panel: str, aspect: float = 0) -> pd.DataFrame:
    """Fit each `panel`'s map into the unit square.

    Given the `aspect` of the frame, a map keeps its proportions; otherwise it is stretched.
    """
    table = table.reset_index(drop=True)
    xy = table.groupby(panel, observed=True)[["x", "y"]]
    low, high = xy.transform("min"), xy.transform("max")
    span = (high - low).replace(0, 1)
    frame = np.outer(np.maximum(span["x"], span["y"] * aspect), [1, 1 / aspect]) if aspect else span
    return table.assign(**(0.5 + (table[["x", "y"]] - (low + high) / 2) / frame).round(3))


def _states(table: pd.DataFrame, state: str, by: str, size: int, aspect: float = 0) -> pd.DataFrame:
    """Fit each state's map into the unit square, and thin them all to the same rows."""
    data = in_unit_squares(drawn(table, "x", "y", state, by), state, aspect)
    maps = data.groupby(state, sort=False, observed=True)
    return pd.concat(thinned(rows, size) for _, rows in maps).round(3)


def panels(table: pd.DataFrame, panel: str, by: str, *, columns: int = 2) -> alt.FacetChart:
    """Draw several maps side by side, each stretched to fill its panel."""
    data, width = _states(table, panel, by, 2500), WIDTH // columns
    dots = _dots(data, len(data) // data[panel].nunique(), 0.8 * width * width)
    dots = dots.encode(**axes(UNIT, titled=False), color=colour(table, by))
    return in_panels(dots, panel, (width, int(0.8 * width)), columns)


def highlighted(table: pd.DataFrame, panel: str, by: str) -> alt.FacetChart:
    """Draw maps side by side, in which only the rows that have a value of `by` are coloured."""
    data = _states(table, panel, by, MAX_POINTS).rename(columns={by: "marked"})
    base = alt.Chart().encode(**axes(UNIT, titled=False))
    marked = base.mark_circle(size=60, opacity=0.9, stroke="white", strokeWidth=0.5).encode(
        color=colour(data.sort_values("marked"), "marked", "")
    )
    layers = base.mark_circle(size=12, color=PALE), marked.transform_filter("datum.marked")
    return in_panels(alt.layer(*layers, data=data), panel, PANEL)


def cluster_maps(table: pd.DataFrame) -> alt.FacetChart:
    """Draw each `map` coloured by `cluster`, numbered from zero. Noise (-1) is pale."""
    data = _states(table, "map", "cluster", 12_000 // table["map"].nunique())
    shades = [PALE] + [PALETTE[n % len(PALETTE)] for n in range(data["cluster"].max() + 1)]
    by = alt.Color("cluster:N", legend=None).scale(domain=range(-1, len(shades) - 1), range=shades)
    dots = alt.Chart(data).mark_circle(size=10, opacity=0.8).encode(by, **axes(UNIT, titled=False))
    return in_panels(dots, "map", PANEL)


def slider(table: pd.DataFrame, state: str, by: str, *, start: Any = None) -> alt.Chart:
    """Draw one map at a time, with a slider over the numeric column `state`."""
    values = sorted(table[state].unique().tolist())
    data = _states(table, state, by, min(2500, 24_000 // len(values)), WIDTH / HEIGHT)
    data[state] = data[state].map({value: step for step, value in enumerate(values)})
    step = alt.param(
        name=f"step_{state}",
        value=int(np.abs(np.array(values) - (start or values[0])).argmin()),
        bind=alt.binding_range(min=0, max=len(values) - 1, step=1, name=f"Step through {state} "),
    )
    heading = alt.expr(f"'{title_of(state)} = ' + {values}[{step.name}]")
    return (
        _dots(data, len(data) // len(values))
        .encode(**axes(UNIT), color=colour(table, by))
        .transform_filter(alt.datum[state] == step)
        .add_params(step)
        .properties(width=WIDTH, height=HEIGHT, title=alt.Title(heading))
    )


def _boxes(cells: np.ndarray, who: np.ndarray, box: np.ndarray) -> Iterator[np.ndarray]:
    """Cut a box of the grid in two, for as long as each part is empty or has enough people.

    `box` is its lower corner over its upper one. Empty parts are not yielded.
    """
    for axis in np.argsort(box[0] - box[1], kind="stable"):
        lines = np.arange(box[0, axis] + 1, box[1, axis])
        for line in sorted(lines, key=lambda line: abs(line - box[:, axis].mean()))[:3]:
            sides = cells[:, axis] < line, cells[:, axis] >= line
            if all(not 0 < len(set(who[side])) < 2 * SMALLEST for side in sides):
                for side, corner in zip(sides, (1, 0), strict=True):
                    part = box.copy()
                    part[corner, axis] = line
                    yield from _boxes(cells[side], who[side], part) if side.any() else ()
                return
    yield box


def density(table: pd.DataFrame, by: str | None = None, *, panel: str | None = None) -> Any:
    """Draw a map as boxes that carry no person's position, for sharing. Nobody is left out.

    Boxes show the mean of a numeric `by`; a categorical one gets a panel of densities per value.
    """
    mean_of = by if by and pd.api.types.is_float_dtype(table[by]) else None
    panel = panel or (None if mean_of else by)
    xy = table[["x", "y"]]
    low, high = xy.quantile(0.01), xy.quantile(0.99)
    cells = np.floor(((xy - low) / (high - low)).fillna(0).clip(0, 0.999) * GRID).to_numpy(int)
    who = pd.factorize(table["subject"])[0] if "subject" in table else np.arange(len(table))
    groups = table.groupby(panel, observed=True).indices if panel else {"": np.arange(len(table))}
    boxes = []
    for name, rows in groups.items():
        for box in _boxes(cells[rows], who[rows], np.array([[0, 0], [GRID, GRID]])):
            inside = rows[((cells[rows] >= box[0]) & (cells[rows] < box[1])).all(axis=1)]
            crowding = len(inside) / len(rows) * GRID**2 / np.prod(box[1] - box[0])
            value = table[mean_of].iloc[inside].mean() if mean_of else round(crowding, 1)
            boxes.append((name, *box.ravel().astype(float), len(set(who[inside])), value))
    columns = ["panel", "x", "y", "x2", "y2", "people", mean_of or "height"]
    data = pd.DataFrame(boxes, columns=columns)
    crowded = alt.Color("height:Q", title="Crowding (1 is even)").scale(
        scheme="greens", type="sqrt"
    )
    chart = (
        alt.Chart(data)
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            **axes(GRID * UNIT),
            x2="x2",
            y2="y2",
            color=colour(data, mean_of) if mean_of else crowded,
        )
    )
    shading = f"their mean {mean_of}" if mean_of else "how crowded they are"
    described = f"The map, cut into boxes of five people or more, shaded by {shading}."
    if panel is None:
        return chart.properties(width=WIDTH, height=HEIGHT, description=described)
    return separate(in_panels(chart, "panel", (260, 190))).properties(description=described)
