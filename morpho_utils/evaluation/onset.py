"""Who fell ill by the horizon, where that was not seen."""

import numpy as np
import pandas as pd

from morpho_utils.data.weights import person_weights
from morpho_utils.methods.illness_death import Course, IllnessDeath
from morpho_utils.methods.survival import period_edges


class Onsets:
    """Each row's chance of having fallen ill by the horizon, from what was seen afterwards.

    Mostly that is 0 or 1. It lies between where the horizon falls between two visits, or where
    someone died unseen. An illness-death model on `age`, `impaired` and the `marker` then shares it
    out. A score must give the forecast that it judges as the marker: without it, the unseen would
    count as unrelated to the forecast.

    Attributes
    ----------
    chance : array of shape (n_rows,)
    """

    def __init__(
        self, outcomes: pd.DataFrame, horizon_years: float, marker: np.ndarray | None = None
    ) -> None:
        course = Course.of(outcomes)
        self.chance = (course.event & (course.time <= horizon_years)).astype(float)
        self.unsure = (self.chance == 0) & (course.free < np.minimum(course.time, horizon_years))
        self.unsure &= "free" in outcomes and course.event.any()
        if not self.unsure.any():
            return
        terms = outcomes.filter(["age", "impaired"]).assign(marker=marker).astype(float)
        terms = terms.loc[:, terms.std() > 1e-9]
        X = ((terms - terms.mean()) / terms.std()).fillna(0).to_numpy()
        edges = period_edges(outcomes["subject"][course.event].nunique(), horizon_years)
        self.fair = person_weights(outcomes["subject"])
        model = IllnessDeath(X, course, edges, self.fair, mortal=bool(course.died.any()))
        coef, unseen = model.maximise(1.0), model.take(self.unsure)
        self.chance[self.unsure] = chance = unseen.onset_by_horizon(coef)
        nudged = [unseen.onset_by_horizon(coef + step) for step in 1e-5 * np.eye(len(coef))]
        self.influence, self.slopes = model.influence(coef, 1.0), (np.array(nudged) - chance) / 1e-5

    def resampled(self, draws: np.ndarray) -> np.ndarray:
        """Give the chances, to first order, had the model been fitted under each row of weights.

        So a bootstrap's interval also covers the doubt about the unseen.
        """
        if not self.unsure.any():
            return self.chance[None]
        chances = np.tile(self.chance, (len(draws), 1))
        chances[:, self.unsure] += (draws - self.fair) @ self.influence @ self.slopes
        return chances.clip(0, 1)
