"""The geometry of a person's page. Hundreds are drawn at once, so they are plain SVG."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.charts.geometry import outlines, thinned
from morpho_utils.charts.labels import spaced
from morpho_utils.charts.theme import BLUE, GREY, RED, stage_colours

_RISK_THIRDS = [BLUE, "#9aa5b1", RED]
_THIRDS = ["#440154", "#21918c", "#c9b400"]  # as on the viridis scale of the reports
_GRID = 1000  # the backdrop's dots are whole numbers up to this


def _ticks(low: float, high: float, most: int) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= most)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Frame:
    """A plot of some `size` in pixels, just large enough for the finite values of `x` and `y`.

    `margin` is the room at its left, top, right and bottom.
    """

    def __init__(
        self, x: Sequence[Any], y: Sequence[Any], size: tuple[int, int], margin: tuple[int, ...]
    ) -> None:
        self.width, self.height = size
        self.left, self.top = margin[:2]
        self.right, self.bottom = self.width - margin[2], self.height - margin[3]
        self.domain = []
        for parts in (x, y):
            values = np.concatenate([np.ravel(part) for part in parts])
            low, high = np.nanmin(values), np.nanmax(values)
            pad = 0.05 * (high - low) or 1.0
            self.domain.append((float(low - pad), float(high + pad)))

    def x(self, values: Any) -> Any:
        """Convert to pixels. What is off the plot goes to its edge."""
        return np.interp(values, self.domain[0], (self.left, self.right)).round(1)

    def y(self, values: Any) -> Any:
        """Convert to pixels, which count downwards."""
        return np.interp(values, self.domain[1], (self.bottom, self.top)).round(1)

    def points(self, x: Any, y: Any) -> list[tuple[float, float]]:
        """Give the pixels of those pairs that are known."""
        pairs = zip(self.x(x).tolist(), self.y(y).tolist(), strict=True)
        return [pair for pair in pairs if not math.isnan(sum(pair))]

    def line(self, x: Any, y: Any) -> str:
        """Give the `points` of an SVG line or polygon."""
        return " ".join(f"{across},{down}" for across, down in self.points(x, y))

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
        """Give the polygon between two lines."""
        return self.line(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]))

    def ticks(self, axis: int) -> list[tuple[float, str]]:
        """Give the pixel and the label of each round number on an axis."""
        values = _ticks(*self.domain[axis], 6)
        pixels = (self.y if axis else self.x)(values).tolist()
        return [(at, f"{value:z,g}") for at, value in zip(pixels, values, strict=True)]


def growth_plot(
    ages: np.ndarray, values: np.ndarray, grid: np.ndarray, curves: np.ndarray, *, large: bool
) -> dict[str, Any]:
    """Lay a person's values over five centile curves, (5, len(grid))."""
    size = (340, 165) if large else (170, 122)
    frame = Frame([ages, grid], [values, curves], size, (30, 4, 14, 26))
    return {
        "frame": frame,
        "bands": [frame.band(grid, curves[n], curves[-1 - n]) for n in (0, 1)],
        "median": frame.line(grid, curves[2]),
        "ends": frame.points(grid[[-1] * 3], curves[::2, -1]),
        "line": frame.line(ages, values),
        "dots": frame.points(ages, values),
    }


def fan_plot(
    ages: np.ndarray, values: np.ndarray, years: np.ndarray, bands: np.ndarray
) -> dict[str, Any]:
    """Continue a person's values with a forecast and its interval, (len(years), 3)."""
    later, (expected, low, high) = ages[-1] + years, bands.T
    frame = Frame([ages, later], [values, bands], (300, 190), (34, 16, 6, 28))
    return {
        "frame": frame,
        "band": frame.band(later, low, high),
        "expected": frame.line(later, expected),
        "line": frame.line(ages, values),
        "dots": frame.points(ages, values),
    }


def _shades(values: pd.Series, stages: Sequence[str]) -> tuple[pd.Series, dict[str, str]]:
    """Sort a template's colouring column into a few named colours."""
    if not pd.api.types.is_float_dtype(values):
        values = values.astype(object)
        known = stage_colours(list(stages))
        return values.where(values.isin(list(known)), "Other"), known | {"Other": GREY}
    cuts, shades = values.quantile([1 / 3, 2 / 3]), _THIRDS
    if values.name == "probability":
        cuts, shades = [1 / 3, 2 / 3], _RISK_THIRDS
    low, high = (f"{cut:.2g}" for cut in cuts)
    names = [f"{values.name} under {low}", f"{low} to {high}", f"over {high}"]
    third = np.digitize(values, list(cuts))
    return pd.Series(np.array(names)[third], values.index), dict(zip(names, shades, strict=True))


class Backdrop:
    """A map's template, drawn once and then stretched to each page's frame."""

    def __init__(self, template: pd.DataFrame, stages: Sequence[str]) -> None:
        self.corners = template[["x", "y"]].quantile([0.002, 0.998]).to_numpy()
        shown = thinned(template, 1200)
        where = (shown[["x", "y"]] - self.corners[0]) / (np.ptp(self.corners, axis=0) + 1e-12)
        inside = where.ge(0).all(axis="columns") & where.le(1).all(axis="columns")
        group, colours = _shades(shown.drop(columns=["x", "y"]).iloc[:, 0], stages)
        cells, group = (_GRID * where[inside]).round().astype(int).to_numpy(), group[inside]
        self.dots = [
            (name, colour, "".join(f"M{x} {y}h.1" for x, y in cells[group == name]))
            for name, colour in colours.items()
            if (group == name).any()
        ]

    def plot(
        self, xy: np.ndarray, sound: np.ndarray, rings: np.ndarray | None, *, wide: bool
    ) -> dict[str, Any]:
        """Lay a person's scans over the template, with `rings`, (2, n_scans, n_points), if any.

        The frame grows to hold the `sound` scans and their rings. Others may lie on its edge.
        """
        rings = np.empty((2, 0, 0)) if rings is None else rings[:, sound]
        x, y = ([self.corners[:, n], xy[sound, n], rings[n]] for n in (0, 1))
        frame = Frame(x, y, (700 if wide else 390, 190), (46, 8, 8, 40))
        (left, right), (bottom, top) = frame.x(self.corners[:, 0]), frame.y(self.corners[:, 1])
        scans = frame.points(*xy.T)
        numbered = spaced(pd.DataFrame(scans), pd.Series(0, range(len(scans))), 14)
        stretch = f"{(right - left) / _GRID:.4f} 0 0 {(top - bottom) / _GRID:.4f} {left} {bottom}"
        return {
            "frame": frame,
            "stretch": stretch,
            "rings": [frame.line(*ring) for ring in rings.swapaxes(0, 1)],
            "line": frame.line(*xy[sound].T),
            "scans": [(*at, bool(sound[n]), numbered[n]) for n, at in enumerate(scans)],
        }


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
