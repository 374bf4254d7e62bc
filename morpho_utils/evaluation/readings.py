"""Say in plain words where a person is on a map, and how they are moving."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

STAGE_WORDS = {"CN": "no impairment", "MCI": "mild impairment", "Dementia": "dementia"}


class Compass(NamedTuple):
    """What a map's directions mean.

    Attributes
    ----------
    typical : mapping of diagnosis to (x, y), mildest first
    noise : (x, y) standard deviation of one scan, or None where it is unknown
    template_x : the template's positions on axis 0, sorted
    """

    typical: Mapping[str, np.ndarray]
    noise: np.ndarray | None
    template_x: np.ndarray

    def _course(self) -> tuple[np.ndarray, str, str, str]:
        """Give the vector that counts as 100%, its name, and words for its two directions."""
        if len(self.typical) < 2:
            width = np.array([np.ptp(self.template_x), 0.0])
            return width, "the map's width", "to the right", "to the left"
        (mild, start), *_, (severe, end) = self.typical.items()
        mild, severe = STAGE_WORDS[mild], STAGE_WORDS[severe]
        span = f"the distance between the typical places for {mild} and {severe}"
        return end - start, span, f"towards the {severe} side", f"away from the {severe} side"

    def read(self, years: np.ndarray, xy: np.ndarray) -> dict[str, Any]:
        """Give one person's `location`, `direction` and `rate`, and the rate as a `speed`."""
        share = np.searchsorted(self.template_x, xy[-1, 0]) / len(self.template_x)
        location = f"The latest scan lies to the right of {share:.0%} of the map's own scans."
        if len(self.typical) > 1:
            nearest = min(self.typical, key=lambda stage: np.hypot(*(self.typical[stage] - xy[-1])))
            location += f" It is nearest to the typical place for {STAGE_WORDS[nearest]}."
        if np.ptp(years) < 0.5:
            unknown = "Unknown: it takes two scans, at least six months apart."
            return {"location": location, "direction": unknown, "rate": unknown, "speed": np.nan}

        course, span, forward, backward = self._course()
        along, time = course / (course @ course), years - years.mean()
        speed = float(time @ (xy @ along) / (time @ time))
        rate = f"{speed:+z.0%} a year, where 100% is {span}"
        direction = f"Moving {forward if speed > 0 else backward}"
        if self.noise is None:
            rate += "."
            direction += ". This map has no measure of scan noise, which could be the whole cause."
        else:
            margin = 1.96 * np.hypot(*(self.noise * along)) / np.sqrt(time @ time)
            rate += f". Scan noise alone could give ±{margin:.0%}."
            clear = abs(speed) > margin
            direction += ", by more than scan noise would explain."
            direction = direction if clear else "No movement beyond what scan noise would explain."
        return {"location": location, "direction": direction, "rate": rate, "speed": speed}


def read_people(positions: pd.DataFrame, compass: Compass) -> pd.DataFrame:
    """Give each person's latest row of `positions`, with their `scans` and readings."""
    years, xy = positions["years"].to_numpy(float), positions[["x", "y"]].to_numpy(float)
    rows = list(positions.groupby("subject", sort=False).indices.values())
    readings = pd.DataFrame([compass.read(years[r], xy[r]) | {"scans": len(r)} for r in rows])
    return positions.iloc[[own[-1] for own in rows]].reset_index(drop=True).join(readings)
