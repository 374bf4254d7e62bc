"""The geometry of a person's page. Hundreds are drawn at once, so they are plain SVG."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.charts.brain import DIVERGING, outlines
from morpho_utils.charts.maps import extent, thinned
from morpho_utils.charts.theme import GREY, stage_colours

SIZE = np.array([680, 300])
Z_LIMIT = 3
_THIRDS = ["#2166ac", "#9aa5b1", "#b2182b"]


def _shades(values: pd.Series, stages: Sequence[str]) -> tuple[pd.Series, dict[str, str]]:
    """Sort a template's colouring column into a few named colours."""
    if not pd.api.types.is_float_dtype(values):
        values = values.astype(object)
        known = stage_colours(list(stages))
        return values.where(values.isin(list(known)), "Other"), known | {"Other": GREY}
    cuts = [1 / 3, 2 / 3] if values.name == "probability" else values.quantile([1 / 3, 2 / 3])
    low, high = (f"{cut:.2g}" for cut in cuts)
    names = [f"{values.name} under {low}", f"{low} to {high}", f"over {high}"]
    third = np.digitize(values, list(cuts))
    return pd.Series(np.array(names)[third], values.index), dict(zip(names, _THIRDS, strict=True))


class Backdrop:
    """A map's template in pixels, worked out once for all pages."""

    def __init__(self, template: pd.DataFrame, stages: Sequence[str]) -> None:
        (left, right), (bottom, top) = extent(template["x"]), extent(template["y"])
        self.origin = np.array([left, top])
        self.scale = SIZE / np.array([right - left, bottom - top])
        shown = thinned(template, 1200)
        group, colours = _shades(shown.drop(columns=["x", "y"]).iloc[:, 0], stages)
        self.dots = [
            (name, colour, "".join(f"M{x} {y}h0" for x, y in self.pixels(shown[group == name])))
            for name, colour in colours.items()
            if (group == name).any()
        ]

    def pixels(self, table: Any) -> list[list[int]]:
        """Convert `x` and `y` to pixels. What is off the template goes to its edge."""
        xy = table[["x", "y"]].to_numpy(float)
        return np.clip((xy - self.origin) * self.scale, 9, SIZE - 9).round().astype(int).tolist()

    def radii(self, noise: np.ndarray | None) -> list[int] | None:
        """Give the half-axes of the ellipse that holds 95% of rescans."""
        return None if noise is None else np.abs(2.45 * noise * self.scale).round().tolist()


@cache
def brain_paths() -> list[tuple[str, str]]:
    """Give each outline's region, empty for a hemisphere's edge, and its SVG path."""
    return [
        (
            shape["id"],
            "".join(
                "M" + " ".join(f"{x},{y}" for x, y in polygon[0]) + "Z"
                for polygon in shape["geometry"]["coordinates"]
            ),
        )
        for shape in outlines()
    ]


def z_colours(z: np.ndarray) -> np.ndarray:
    """Colour z-scores as the book's brains do, from blue (low) to red. Missing ones are grey."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in DIVERGING])
    at = np.linspace(-Z_LIMIT, Z_LIMIT, len(stops))
    red, green, blue = (np.interp(np.nan_to_num(z), at, part).astype(int) for part in stops.T)
    return np.where(np.isnan(z), "#d5dae0", np.char.mod("#%06x", red << 16 | green << 8 | blue))
