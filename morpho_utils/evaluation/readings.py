"""Say in plain words where a person is on a map, and how they are moving."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from morpho_utils.evaluation.movement import rates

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

    def course(self) -> tuple[np.ndarray, str, str, str]:
        """Give the vector that counts as 100%, its name, and words for its two directions."""
        if len(self.typical) < 2:
            width = np.array([np.ptp(self.template_x), 0.0])
            return width, "the map's width", "to the right", "to the left"
        (mild, start), *_, (severe, end) = self.typical.items()
        mild, severe = STAGE_WORDS[mild], STAGE_WORDS[severe]
        span = f"the distance between the typical places for {mild} and {severe}"
        return end - start, span, f"towards the {severe} side", f"away from the {severe} side"

    def location(self, x: float, y: float) -> str:
        """Say where a scan is."""
        share = np.searchsorted(self.template_x, x) / len(self.template_x)
        words = f"The latest scan lies to the right of {share:.0%} of the map's own scans."
        if len(self.typical) < 2:
            return words
        nearest = min(self.typical, key=lambda stage: np.hypot(*(self.typical[stage] - (x, y))))
        return f"{words} It is nearest to the typical place for {STAGE_WORDS[nearest]}."

    def movement(self, speed: float, margin: float) -> tuple[str, str]:
        """Put a yearly share of the `course` into words, as a direction and a rate."""
        if np.isnan(speed):
            return ("Unknown: it takes two sound scans, at least six months apart.",) * 2
        _, span, forward, backward = self.course()
        moving = f"Moving {forward if speed > 0 else backward}"
        rate = f"{speed:+z.0%} a year, where 100% is {span}."
        if np.isnan(margin):
            return f"{moving}. This map has no measure of scan noise, which may be the cause.", rate
        rate += f" Scan noise alone could give ±{margin:.0%}."
        if abs(speed) > margin:
            return f"{moving}, by more than scan noise would explain.", rate
        return "No movement beyond what scan noise would explain.", rate


def read_people(positions: pd.DataFrame, compass: Compass) -> pd.DataFrame:
    """Give each person's latest row of `positions`, with their number of `scans`, their `speed`,
    and their `location`, `direction` and `rate` in words."""
    course = compass.course()[0]
    along = course / (course @ course)
    noise = None if compass.noise is None else float(np.hypot(*(compass.noise * along)))
    people = positions.drop_duplicates("subject", keep="last").reset_index(drop=True)
    sound = positions[~positions["out_of_range"]]
    moves = rates(sound.assign(x=sound[["x", "y"]] @ along), noise).reindex(people["subject"])
    direction, rate = zip(*map(compass.movement, moves["rate"], moves["margin"]), strict=True)
    return people.assign(
        scans=people["subject"].map(positions["subject"].value_counts()),
        speed=moves["rate"].to_numpy(),
        location=list(map(compass.location, people["x"], people["y"])),
        direction=direction,
        rate=rate,
    )
