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


class InformedHazardModel(HazardModel):
    """A `HazardModel` whose `describe` adds the diagnosis and the MMSE so far, where known.

    Each combination of the two has a model of its own, so that a blank is never read as average.

    Attributes
    ----------
    informed_ : list of HazardModel
        Those with more terms come later.
    """

    @staticmethod
    def _extras(visits: pd.DataFrame) -> pd.DataFrame:
        """The MMSE enters twice, so that risk can follow a curve in it."""
        score = visits.reindex(columns=["last_MMSE"])["last_MMSE"].astype(float)
        errors = 30 - score.where(score.between(0, 30))
        return pd.DataFrame({"impaired": impaired(visits), "errors": errors, "root": errors**0.5})

    def fit(self, visits: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit every model that the data allow. `visits` needs `diagnosis`, and may have
        `last_MMSE`."""
        extras, self.informed_ = self._extras(visits), []
        for names in (["impaired"], ["errors", "root"], ["impaired", "errors", "root"]):
            known = extras.loc[outcomes.index, names].dropna()
            if len(known) >= len(outcomes) / 2 and (known.nunique() > 1).all():
                model = HazardModel(
                    **self.get_params() | {"covariates": (*self.covariates, *names)}
                )
                self.informed_.append(model.fit(visits.assign(**extras), outcomes.loc[known.index]))
        return super().fit(visits, outcomes)

    def predict_each(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give each row the forecast of the fullest model whose terms it has."""
        found, extras = super().predict_each(visits), self._extras(visits)
        for model in self.informed_:
            known = extras.filter(model.covariates).notna().all(axis="columns")
            found = model.predict_each(visits.assign(**extras)).where(known, found, axis="index")
        return found
