"""The risk to give a person: one that takes account of their diagnosis, where it is known."""

from typing import Self

import pandas as pd

from morpho_utils.data.diagnoses import is_unimpaired
from morpho_utils.methods.survival import HazardModel


def impaired(visits: pd.DataFrame) -> pd.Series:
    """Say whether each row's latest diagnosis so far is beyond the first stage: 1, 0 or missing."""
    diagnosis = visits["diagnosis"]
    worse = (~is_unimpaired(visits)).astype(float).mask(diagnosis.isna())
    return worse.groupby(visits["subject"].to_numpy()).ffill()


class StagedHazardModel(HazardModel):
    """A `HazardModel` whose `describe` adds a term for impairment, in rows with a diagnosis so far.

    A model that is blind to diagnosis can be calibrated overall while it alarms the unimpaired and
    reassures people with MCI. It still serves the rows with no diagnosis, and every other method.

    Attributes
    ----------
    staged_ : HazardModel
    """

    def fit(self, visits: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit both models. `visits` also needs `diagnosis`."""
        settings = self.get_params() | {"covariates": (*self.covariates, "impaired")}
        self.staged_ = HazardModel(**settings).fit(
            visits.assign(impaired=impaired(visits)), outcomes
        )
        return super().fit(visits, outcomes)

    def describe(self, positions: pd.DataFrame) -> pd.DataFrame:
        """Forecast as `HazardModel.describe` does, from whichever model suits each row."""
        stage = impaired(positions)
        staged = self.staged_.describe(positions.assign(impaired=stage))
        return staged.where(stage.notna(), super().describe(positions), axis="index")
