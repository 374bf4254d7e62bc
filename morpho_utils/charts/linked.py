"""Several maps of the same visits, linked by a brush and coloured from a menu."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import thinned
from morpho_utils.charts.theme import FIXED, GREY, PALE, PALETTE

MAX_VISITS = 1500  # with a dozen panels, more than this makes the brush lag
SIDE, STEPS = 188, 500
OTHER = "Other or unknown"


def _legend(labels: pd.Series) -> dict[str, str]:
    """Give colours to the commonest values, in their natural order."""
    common = labels.dropna().value_counts().loc[lambda counts: counts > 0].head(len(PALETTE))
    names = [str(name) for name in common.sort_index().index]
    # A diagnosis has its usual colour, and so does staying in it.
    usual = FIXED | {f"{name} → {name}": colour for name, colour in FIXED.items()}
    taken = {usual[name] for name in names if name in usual}
    spare = (colour for colour in PALETTE if colour not in taken)
    colours = {name: usual.get(name) or next(spare) for name in names}
    return colours | ({OTHER: PALE} if common.sum() < len(labels) else {})


def gallery(embeddings: Mapping[str, np.ndarray], labels: pd.DataFrame) -> alt.ConcatChart:
    """Draw a panel for each embedding. Dragging over one picks out the same visits in all.

    Parameters
    ----------
    embeddings : mapping
        Arrays of shape (n_rows, 2), by title. A sample of 1,500 rows is drawn.
    labels : DataFrame
        Row for row with them. Each column is an entry of the colour menu.
    """
    data = pd.DataFrame(index=range(len(labels)))
    keys: list[tuple] = []
    for view, (_, values) in enumerate(labels.items()):
        legend = _legend(values)
        codes = {name: len(keys) + place for place, name in enumerate(legend)}
        data[f"c{view}"] = values.astype("str").map(codes).fillna(codes.get(OTHER, 0)).to_numpy(int)
        keys += [(view, i, codes[name], name, legend[name]) for i, name in enumerate(legend)]
    key = pd.DataFrame(keys, columns=["view", "place", "code", "label", "colour"])
    for number, points in enumerate(embeddings.values()):
        low, high = np.quantile(points[:, :2], [0.001, 0.999], axis=0)
        unit = ((points[:, :2] - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        data[[f"x{number}", f"y{number}"]] = np.rint(STEPS * unit).astype(int)

    choices = alt.binding_select(
        options=list(range(labels.shape[1])), labels=list(labels), name="Colour by "
    )
    menu = alt.param(name="gallery_view", value=0, bind=choices)
    brush = alt.selection_interval(name="gallery_brush", encodings=["x", "y"])
    shades = alt.Scale(domain=key["code"].tolist(), range=key["colour"].tolist())
    colour = alt.Color("drawn:N", scale=shades, legend=None)
    frame = alt.Scale(domain=[-0.03 * STEPS, 1.03 * STEPS], nice=False)
    shown = thinned(data, MAX_VISITS)
    dots = (
        alt.Chart(view=alt.ViewBackground(stroke=PALE), width=SIDE, height=int(0.85 * SIDE))
        .mark_circle(size=10 if len(shown) > 600 else 24)
        .encode(
            color=alt.when(brush).then(colour).otherwise(alt.value(GREY)),
            opacity=alt.when(brush).then(alt.value(0.8)).otherwise(alt.value(0.08)),
        )
        .add_params(brush)
    )
    panels = [
        dots.encode(
            alt.X(f"x{number}:Q", axis=None, scale=frame),
            alt.Y(f"y{number}:Q", axis=None, scale=frame),
        ).properties(name=f"gallery_{number}", title=alt.Title(title, fontSize=12))
        for number, title in enumerate(embeddings)
    ]
    rows = alt.Y(
        "place:Q", axis=None, scale=alt.Scale(domain=[len(PALETTE) + 0.5, -0.5], nice=False)
    )
    entries = alt.Chart(key.drop(columns="colour")).transform_filter(alt.datum.view == menu)
    legend_panel = alt.layer(
        entries.mark_circle(size=80, opacity=1).encode(
            x=alt.value(10), y=rows, color=alt.Color("code:N", scale=shades, legend=None)
        ),
        entries.mark_text(align="left", limit=SIDE - 24).encode(
            x=alt.value(22), y=rows, text="label:N"
        ),
    ).properties(width=SIDE, height=int(0.85 * SIDE))
    return (
        alt.concat(legend_panel, *panels, data=shown, columns=3, spacing=8)
        .transform_calculate(drawn=f"datum['c' + {menu.name}]")
        .add_params(menu)
    )
