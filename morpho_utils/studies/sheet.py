"""What a person's page is made of, with or without a map."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from morpho_utils.evaluation.growth import Growth
from morpho_utils.evaluation.readings import Axis

FACTS = ("sex", "date", "version")


class Fan(NamedTuple):
    """The forecast of one feature.

    Attributes
    ----------
    values : array of shape (n_visits,)
        What was measured, in the units of each person's latest scanner.
    bands : array of shape (n_people, n_years, 3)
        The expected value and the ends of its 95% interval, so many `years` on.
    """

    feature: str
    unit: str
    values: np.ndarray
    years: np.ndarray
    bands: np.ndarray


class Sources(NamedTuple):
    """The `kind` of cohort, the healthy people behind its `norms`, and the small print."""

    kind: str
    norms: str
    credits: list[str]
    cautions: list[str]
    map_ages: tuple[float, float] | None = None


class Readings(NamedTuple):
    """What goes on the pages.

    Attributes
    ----------
    people, z : DataFrame
        Each person's latest visit with its words, and its z-scores by feature.
    unplaced : DataFrame
        Who has no page, and why.
    facts : DataFrame
        Those of `FACTS` that are known, for each visit.
    """

    people: pd.DataFrame
    z: pd.DataFrame
    unplaced: pd.DataFrame
    facts: pd.DataFrame
    growth: list[Growth]
    sources: Sources
    axes: tuple[Axis, Axis] | None = None
    fan: Fan | None = None
