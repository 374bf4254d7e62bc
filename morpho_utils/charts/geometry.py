"""Shapes and places, for Altair charts and for the plain SVG of a person's page alike."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.charts.theme import HEIGHT, WIDTH

RADIUS = 2.4477  # in standard deviations: the ellipse that holds 95% of a normal distribution


def thinned(table: pd.DataFrame, size: int) -> pd.DataFrame:
    """Shuffle rows, so that no group is drawn on top, and keep at most `size`."""
    return table.sample(min(size, len(table)), random_state=0)


def extent(values: pd.Series) -> list[float]:
    """Give the range of values with a small margin."""
    margin = 0.04 * (values.max() - values.min()) or 1.0
    return [float(values.min() - margin), float(values.max() + margin)]


def heading(
    dx: pd.Series, dy: pd.Series, frame: pd.DataFrame, size: tuple[int, int] = (WIDTH, HEIGHT)
) -> pd.Series:
    """Give the angle on screen, clockwise from up, of steps on a map that spans `frame`."""
    across, up = (pixels / np.ptp(extent(frame[c])) for c, pixels in zip("xy", size, strict=True))
    return (np.degrees(np.arctan2(dx * across, dy * up)) % 360).round()


def ellipses(placed: pd.DataFrame, n_points: int = 32) -> np.ndarray:
    """Trace each row's 95% ellipse, as stages and paces of shape (2, n_rows, n_points + 1)."""
    angle = np.linspace(0, 2 * np.pi, n_points + 1)
    stage, pace, across, up, r = (
        placed[[name]].to_numpy(float)
        for name in ("stage", "pace", "stage_sd", "pace_sd", "correlation")
    )
    tilted = np.cos(angle - np.arccos(r.clip(-1, 1)))
    return np.array([stage + RADIUS * across * np.cos(angle), pace + RADIUS * up * tilted])


@cache
def outlines() -> list[dict[str, Any]]:
    """Read the GeoJSON shapes. `id` is like `lh_cuneus`, or empty for a hemisphere's edge."""
    return json.loads((files(__package__) / "desikan.geojson").read_bytes())["features"]
